import { writeOnce } from "../../kit/index.js";
import type { MachineContext } from "./context.js";
import { ProxmoxError } from "./errors.js";

export interface Change {
  /** Such as "the start of VM 100". */
  what: string;
  /** Returns the UPID, if the write has a task. */
  send(): Promise<string | undefined>;
  isDone(): Promise<boolean>;
}

/** Sends a write once and waits for its task. Returns the task's UPID, if that succeeded. */
export async function change(context: MachineContext, { what, send, isDone }: Change): Promise<string | undefined> {
  context.progress(`waiting for ${what}`);
  const done = await writeOnce(context, {
    async send() {
      const upid = await send();
      if (upid) await context.connection.tasks.finish(upid, what, context.signal);
      return upid;
    },
    find: isDone,
    // The task of a call that was cut off may have got there first.
    mayBeDone: (caught) => caught instanceof ProxmoxError,
  });
  return typeof done === "string" ? done : undefined;
}
