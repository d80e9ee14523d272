/** Most writes answer at once with a task's ID, a UPID, and succeed or fail later. */
import { z } from "zod";
import type { ProviderContext } from "../../../driver/provider.js";
import { type Batcher, createBatcher } from "../../../support/batcher.js";
import { MINUTE } from "../../../support/clock.js";
import { path, type Query } from "../../../support/http/client.js";
import { type Pace, poll } from "../../../support/poll.js";
import { taskError } from "../errors.js";
import type { Session } from "./session.js";
import type { VmAddress } from "./types.js";

/** A full clone of a large disk takes minutes. The task goes on after this, and the next call picks it up. */
export const TASK_TIMEOUT_MS = 15 * MINUTE;
/** The default is 50. */
const MAX_LISTED_TASKS = 10_000;
const RUNNING = Symbol("running");

export const upidSchema = z.string().regex(/^UPID:[^:]+:(?:[0-9A-F]+:){3}(?:[^:]*:){3}$/i);

const listSchema = z.array(
  z.object({ upid: z.string(), type: z.string(), endtime: z.unknown().optional(), status: z.string().optional() }),
);
const statusSchema = z.object({ status: z.enum(["running", "stopped"]), exitstatus: z.string().optional() });
const logSchema = z.array(z.object({ t: z.string() }));

type Listed = z.output<typeof listSchema>[number];
/** A task's exit status, once it has one. */
type State = string | typeof RUNNING;

export class Tasks {
  readonly #context: ProviderContext;
  readonly #session: Session;
  /** By node. */
  readonly #batchers = new Map<string, Batcher<State | undefined>>();
  /** By task type. */
  readonly #paces = new Map<string, Pace>();

  constructor(context: ProviderContext, session: Session) {
    this.#context = context;
    this.#session = session;
  }

  async active(node: string, signal: AbortSignal): Promise<Listed[]> {
    return (await this.#list(node, { source: "active" }, signal)).filter(({ endtime }) => !endtime);
  }

  /** Waits for the task's end, and throws its error. `what` is a noun phrase, such as "the start of VM 100". */
  async finish(upid: string, what: string, signal: AbortSignal): Promise<void> {
    const { clock, log } = this.#context;
    // An upload's task runs on the entry node, whichever node the request named.
    const { node, type } = parseUpid(upid);
    const task = path`/nodes/${node}/tasks/${upid}`;
    const pace = this.#paces.get(type) ?? {};
    this.#paces.set(type, pace);

    const exitStatus = await poll({ clock, signal, timeoutMs: TASK_TIMEOUT_MS, what, pace }, async () => {
      const state = (await this.#batcherOf(node)(upid, signal)) ?? (await this.#stateOf(task, signal));
      return state === RUNNING ? undefined : state;
    });
    if (exitStatus === "OK") return;
    if (exitStatus.startsWith("WARNINGS: ")) return log.warn({ upid }, `${what} ended with warnings: see its log`);
    throw taskError(what, exitStatus, await this.log(upid, signal));
  }

  async log(upid: string, signal: AbortSignal): Promise<string[]> {
    const request = { path: path`/nodes/${parseUpid(upid).node}/tasks/${upid}/log`, query: { limit: 0 } };
    return (await this.#session.call({ method: "GET", ...request }, logSchema, signal)).map(({ t }) => t);
  }

  /** Whether anybody's start of the VM, since that task began, has succeeded or is under way. */
  async hasStarted({ node, vmid }: VmAddress, sinceUpid: string, signal: AbortSignal): Promise<boolean> {
    const filter = { source: "all", vmid, typefilter: "qmstart", since: parseUpid(sinceUpid).startTime };
    const starts = await this.#list(node, filter, signal);
    return starts.some(({ endtime, status = "" }) => !endtime || /^(OK|WARNINGS|unexpected status)/.test(status));
  }

  async #stateOf(task: string, signal: AbortSignal): Promise<State> {
    const state = await this.#session.call({ method: "GET", path: `${task}/status` }, statusSchema, signal);
    return state.status === "running" ? RUNNING : (state.exitstatus ?? "unexpected status");
  }

  /** All waits on one node share a list. It leaves a task's state undefined where the task itself has to be asked. */
  #batcherOf(node: string): Batcher<State | undefined> {
    const { clock, signal } = this.#context;
    const load = async (upids: string[]): Promise<(upid: string) => State | undefined> => {
      const since = Math.min(...upids.map((upid) => parseUpid(upid).startTime));
      // For a lone task, its own status is the cheaper question.
      const listed = upids.length > 1 ? await this.#list(node, { source: "all", since }, signal) : [];
      const states = new Map(listed.map(({ upid, endtime, status }) => [upid, endtime ? status : RUNNING] as const));
      return (upid) => states.get(upid);
    };
    const batcher = this.#batchers.get(node) ?? createBatcher({ clock, limit: MAX_LISTED_TASKS, load });
    this.#batchers.set(node, batcher);
    return batcher;
  }

  #list(node: string, filter: Query, signal: AbortSignal): Promise<Listed[]> {
    const query = { ...filter, limit: MAX_LISTED_TASKS };
    return this.#session.call({ method: "GET", path: path`/nodes/${node}/tasks`, query }, listSchema, signal);
  }
}

/** `startTime` is in seconds, by the node's own clock. */
function parseUpid(upid: string): { node: string; startTime: number; type: string } {
  const [, node = "", , , startTime = "", type = ""] = upid.split(":");
  return { node, startTime: Number.parseInt(startTime, 16), type };
}
