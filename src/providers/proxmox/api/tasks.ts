/** Most writes answer at once with a task's ID, a UPID, and succeed or fail later. */
import * as z from "zod";
import { type Runtime, waitFor } from "../../../kit/index.js";
import { MINUTE, SECOND } from "../../../support/clock.js";
import { path, type Query } from "../../../support/http/client.js";
import type { Pace } from "../../../support/poll.js";
import { SharedPolls } from "../../shared/shared-polls.js";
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
  readonly #runtime: Runtime;
  readonly #session: Session;
  /** By node. */
  readonly #polls: SharedPolls<State | undefined>;
  /** By task type. */
  readonly #paces = new Map<string, Pace>();

  constructor(runtime: Runtime, session: Session) {
    this.#runtime = runtime;
    this.#session = session;
    this.#polls = new SharedPolls(runtime, MAX_LISTED_TASKS, async (node, upids, signal) => {
      const since = Math.min(...upids.map((upid) => parseUpid(upid).startTime));
      const listed = await this.#list(node, { source: "all", since }, signal);
      return listed.map(({ upid, endtime, status }) => [upid, endtime ? status : RUNNING]);
    });
  }

  async active(node: string, signal: AbortSignal): Promise<Listed[]> {
    return (await this.#list(node, { source: "active" }, signal)).filter(({ endtime }) => !endtime);
  }

  /** Waits for the task's end, and throws its error. `what` is a noun phrase, such as "the start of VM 100". */
  async finish(upid: string, what: string, signal: AbortSignal): Promise<void> {
    const { clock, log } = this.#runtime;
    // An upload's task runs on the entry node, whichever node the request named.
    const { node, type } = parseUpid(upid);
    const task = path`/nodes/${node}/tasks/${upid}`;
    const pace = this.#paces.get(type) ?? {};
    this.#paces.set(type, pace);

    const read = async (): Promise<State> =>
      (await this.#polls.read(node, upid, signal)) ?? this.#stateOf(task, signal);
    const wait = { what, pace, timeoutMs: TASK_TIMEOUT_MS, read, isDone: (state: State) => state !== RUNNING };
    const exitStatus = String(await waitFor({ clock, signal }, wait));
    if (exitStatus === "OK") return;
    if (exitStatus.startsWith("WARNINGS: ")) return log.warn({ upid }, `${what} ended with warnings: see its log`);
    throw taskError(what, exitStatus, await this.log(upid, signal));
  }

  async log(upid: string, signal: AbortSignal): Promise<string[]> {
    const request = { path: path`/nodes/${parseUpid(upid).node}/tasks/${upid}/log`, query: { limit: 0 } };
    return (await this.#session.call({ method: "GET", ...request }, logSchema, signal)).map(({ t }) => t);
  }

  /** Whether anybody's start of the VM on its node, since that time, has succeeded or is under way. */
  async hasStarted(vm: VmAddress, since: number, signal: AbortSignal): Promise<boolean> {
    const starts = await this.#history(vm, "qmstart", since, signal);
    return starts.some(({ endtime, status = "" }) => !endtime || /^(OK|WARNINGS|unexpected status)/.test(status));
  }

  /** Whether a migration of the VM from its node has failed since that time. */
  async hasFailedToMigrate(vm: VmAddress, since: number, signal: AbortSignal): Promise<boolean> {
    const migrations = await this.#history(vm, "qmigrate", since, signal);
    return migrations.some(({ endtime, status = "" }) => endtime && !/^(OK|WARNINGS)/.test(status));
  }

  #history({ node, vmid }: VmAddress, typefilter: string, since: number, signal: AbortSignal): Promise<Listed[]> {
    return this.#list(
      node,
      { source: "all", vmid, typefilter, since: Math.max(0, Math.floor(since / SECOND)) },
      signal,
    );
  }

  async #stateOf(task: string, signal: AbortSignal): Promise<State> {
    const state = await this.#session.call({ method: "GET", path: `${task}/status` }, statusSchema, signal);
    return state.status === "running" ? RUNNING : (state.exitstatus ?? "unexpected status");
  }

  #list(node: string, filter: Query, signal: AbortSignal): Promise<Listed[]> {
    const query = { ...filter, limit: MAX_LISTED_TASKS };
    return this.#session.call({ method: "GET", path: path`/nodes/${node}/tasks`, query }, listSchema, signal);
  }
}

/** By its node's own clock. */
export function startOf(upid: string): number {
  return parseUpid(upid).startTime * SECOND;
}

/** `startTime` is in seconds, by the node's own clock. */
function parseUpid(upid: string): { node: string; startTime: number; type: string } {
  const [, node = "", , , startTime = "", type = ""] = upid.split(":");
  return { node, startTime: Number.parseInt(startTime, 16), type };
}
