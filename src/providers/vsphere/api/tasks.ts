/** Starts vCenter's tasks and waits for them. Concurrent waits share one read. */
import { DriverError, type Runtime, waitFor } from "../../../kit/index.js";
import type { Clock } from "../../../support/clock.js";
import { VimError } from "../errors.js";
import { createReader, type ManagedObject, type Reader, retrieveOne } from "./properties.js";
import type { Call, Session } from "./session.js";
import type { Element, Ref } from "./xml.js";

export class Tasks {
  readonly #clock: Clock;
  readonly #session: Session;
  readonly #read: Reader;

  constructor(runtime: Runtime, session: Session) {
    this.#clock = runtime.clock;
    this.#session = session;
    this.#read = createReader(runtime, session, {
      action: "read the state of a task",
      type: "Task",
      paths: ["info.state", "info.result", "info.error"],
    });
  }

  /** Starts a task and waits for it. Returns its result, or throws its fault. */
  async run(call: Call, signal: AbortSignal): Promise<Element | undefined> {
    const id = (await this.#session.call(call, signal))[0]?.text ?? "";
    const task = await this.#ended(id, `${id} to ${call.action}`, signal);
    const lost = `could not ${call.action}: vCenter no longer knows ${id}`;
    if (!task) throw new DriverError("Unavailable", lost, { outcomeUnknown: true });
    if (task.text("info.state") === "success") return task.get("info.result");
    const error = task.get("info.error");
    throw new VimError(`${call.action} (${id})`, error?.at("fault"), error?.at("localizedMessage")?.text);
  }

  /**
   * Returns the IDs of the tasks that are still running. Somebody else's task that the user may not read is left out.
   */
  async running(tasks: readonly Ref[], signal: AbortSignal): Promise<string[]> {
    const unlessForbidden = (caught: unknown): undefined => {
      if (!VimError.is(caught, "NoPermission")) throw caught;
    };
    const states = await Promise.all(tasks.map(({ id }) => this.#read(id, signal).catch(unlessForbidden)));
    return states.filter(isRunning).map(({ ref }) => ref.id);
  }

  /** Waits for tasks that others started, such as this driver before a restart. True if one was still running. */
  async awaitEarlier(tasks: readonly Ref[], signal: AbortSignal): Promise<boolean> {
    const running = await this.running(tasks, signal);
    await Promise.all(running.map((id) => this.#ended(id, `the earlier ${id}`, signal)));
    return running.length > 0;
  }

  /**
   * Like `awaitEarlier`, for the tasks of one object. vCenter lists a running clone among the tasks of its template.
   */
  async awaitEarlierOn(ref: Ref, signal: AbortSignal): Promise<boolean> {
    const object = await retrieveOne(this.#session, { action: "read tasks", ref, paths: ["recentTask"] }, signal);
    return this.awaitEarlier(object?.list("recentTask").flatMap((task) => task.ref ?? []) ?? [], signal);
  }

  #ended(id: string, what: string, signal: AbortSignal): Promise<ManagedObject | undefined> {
    const read = (): Promise<ManagedObject | undefined> => this.#read(id, signal);
    return waitFor({ clock: this.#clock, signal }, { what, read, isDone: (task) => !isRunning(task) });
  }
}

function isRunning(task: ManagedObject | undefined): task is ManagedObject {
  return task !== undefined && !["success", "error"].includes(task.text("info.state"));
}
