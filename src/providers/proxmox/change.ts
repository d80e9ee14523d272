import { writeOnce } from "../../kit/index.js";
import { SECOND } from "../../support/clock.js";
import type { MachineContext } from "./context.js";
import { ProxmoxError, troubleOf } from "./errors.js";
import { reread } from "./find.js";
import type { Vm } from "./ownership.js";

/**
 * The pauses between retries. They add up to about half a minute, which is how long an NFS client caches a directory.
 */
const BUSY_PAUSES_MS = [1, 2, 4, 8, 16].map((seconds) => seconds * SECOND);

export interface Change {
  /** Such as "the start of VM 100". */
  what: string;
  /**
   * The VM that the write changes, as it was just read. The write is retried only while its configuration is unchanged.
   */
  vm?: Vm;
  /** Returns the UPID, if the write has a task. */
  send(): Promise<string | undefined>;
  isDone(): Promise<boolean>;
}

/**
 * Sends a write and waits for its task. It sends the write again only if Proxmox says that it did nothing. Returns the
 * task's UPID if the task succeeded.
 */
export async function change(context: MachineContext, order: Change): Promise<string | undefined> {
  const { what, vm } = order;
  context.progress(`waiting for ${what}`);
  for (const pauseMs of BUSY_PAUSES_MS) {
    try {
      return await changeOnce(context, order);
    } catch (caught) {
      if (troubleOf(caught) !== "busy") throw caught;
      await context.clock.sleep(pauseMs * (1 + Math.random() / 2), context.signal);
      if (vm && (await reread(context, vm)).config.digest !== vm.config.digest) throw caught;
    }
  }
  return changeOnce(context, order);
}

async function changeOnce(context: MachineContext, { what, send, isDone }: Change): Promise<string | undefined> {
  const done = await writeOnce(context, {
    async send() {
      const upid = await send();
      if (upid) await context.connection.tasks.finish(upid, what, context.signal);
      return upid;
    },
    find: isDone,
    // The error may only mean that the task of an earlier, interrupted call has already made this change.
    mayBeDone: (caught) => caught instanceof ProxmoxError,
  });
  return typeof done === "string" ? done : undefined;
}
