/** Starts vCenter's tasks and waits for them. Concurrent waits share one read. */
import type { ProviderContext } from "../../../driver/provider.js";
import { type Clock, MINUTE } from "../../../support/clock.js";
import { poll } from "../../../support/poll.js";
import { UnknownOutcome, VimFault } from "../errors.js";
import { createReader, type ManagedObject, type Reader, retrieveOne } from "./properties.js";
import type { Call, Session } from "./session.js";
import type { Element, Ref } from "./xml.js";

/** A full clone of a large disk, queued behind others. MCM's default creation timeout is as long. */
const TASK_TIMEOUT_MS = 20 * MINUTE;

export class Tasks {
  readonly #clock: Clock;
  readonly #session: Session;
  readonly #read: Reader;

  constructor(context: ProviderContext, session: Session) {
    this.#clock = context.clock;
    this.#session = session;
    this.#read = createReader(context, session, {
      action: "read the state of a task",
      type: "Task",
      paths: ["info.state", "info.result", "info.error"],
    });
  }

  /** The task's result, or its fault. */
  async run(call: Call, signal: AbortSignal): Promise<Element | undefined> {
    const id = (await this.#session.call(call, signal))[0]?.text ?? "";
    const task = await this.#ended(id, `${id} to ${call.action}`, signal);
    if (!task) throw new UnknownOutcome(`could not ${call.action}: vCenter no longer knows ${id}`);
    if (task.text("info.state") === "success") return task.get("info.result");
    const error = task.get("info.error");
    throw new VimFault(`${call.action} (${id})`, error?.at("fault"), error?.at("localizedMessage")?.text);
  }

  /** Waits for tasks that others started, such as this driver before a restart. True if one was still running. */
  async settle(tasks: readonly Ref[], signal: AbortSignal): Promise<boolean> {
    const states = await Promise.all(tasks.map(({ id }) => this.#read(id, signal)));
    const running = states.filter(isRunning).map(({ ref }) => ref.id);
    await Promise.all(running.map((id) => this.#ended(id, `the earlier ${id}`, signal)));
    return running.length > 0;
  }

  /** Waits for the tasks of an object. A running clone is a task of its template. */
  async settleOn(ref: Ref, signal: AbortSignal): Promise<boolean> {
    const object = await retrieveOne(this.#session, { action: "read tasks", ref, paths: ["recentTask"] }, signal);
    return this.settle(object?.list("recentTask").flatMap((task) => task.ref ?? []) ?? [], signal);
  }

  async #ended(id: string, what: string, signal: AbortSignal): Promise<ManagedObject | undefined> {
    const { task } = await poll({ clock: this.#clock, signal, timeoutMs: TASK_TIMEOUT_MS, what }, async () => {
      const task = await this.#read(id, signal);
      return isRunning(task) ? undefined : { task: task as ManagedObject | undefined };
    });
    return task;
  }
}

function isRunning(task: ManagedObject | undefined): task is ManagedObject {
  return task !== undefined && !["success", "error"].includes(task.text("info.state"));
}
