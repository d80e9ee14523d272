import { lookForLateWrite } from "../support/poll.js";
import { DriverError } from "./errors.js";
import type { Waiter } from "./wait.js";

export interface Write<Sent, Found> {
  send(): Promise<Sent>;
  /** The write's effect, or undefined or false while none shows. */
  find(): Promise<Found | undefined | false>;
  /** Whether this refusal can mean that an earlier sending got there first. One look then decides. */
  mayBeDone?: (caught: unknown) => boolean;
}

/** Sends a write once. If its outcome is unknown, it is looked for, and never sent again blindly. */
export async function writeOnce<Sent, Found>(
  { clock, signal, progress }: Waiter,
  { send, find, mayBeDone }: Write<Sent, Found>,
): Promise<Sent | Found> {
  const look = async (): Promise<Found | undefined> => (await find()) || undefined;
  try {
    return await send();
  } catch (caught) {
    const error = DriverError.from(caught);
    if (!error.outcomeUnknown) {
      const found = mayBeDone?.(caught) ? await look().catch(() => undefined) : undefined;
      if (found === undefined) throw caught;
      return found;
    }
    progress?.("looking for the effect of a request whose answer was lost");
    const found = await lookForLateWrite(clock, signal, look).catch((failure) => {
      signal.throwIfAborted();
      const { message, unexpected } = DriverError.from(failure);
      // Failing to observe is not failing to build, whatever the look's own code.
      throw error.with({ verdict: "Unavailable", unexpected }).adding(message);
    });
    if (found === undefined) throw error.adding("no effect of it has shown so far");
    return found;
  }
}
