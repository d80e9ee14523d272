import { lookForLateWrite } from "../support/poll.js";
import { DriverError } from "./errors.js";
import type { Waiter } from "./wait.js";

/** A request that changes something in the cloud, and the way to find out whether it has taken effect. */
export interface Write<Sent, Found> {
  /** Sends the request. `writeOnce` calls it exactly once. */
  send(): Promise<Sent>;
  /** Looks in the cloud for the write's effect. Returns what it finds, or undefined or false if nothing shows yet. */
  find(): Promise<Found | undefined | false>;
  /**
   * Whether an error from `send`, such as "already exists", can mean that an earlier request did the same write. If so,
   * `find` is called once, and the write counts as done if it finds the effect.
   */
  mayBeDone?: (caught: unknown) => boolean;
}

/**
 * Sends a write without risking a duplicate. If `send` fails in a way that leaves the outcome unknown, as when the
 * response is lost, the write is not sent again: `find` is polled for up to 10 s instead. Returns the result of `send`
 * or what `find` found, and throws if the write failed or no effect shows.
 */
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
      // A failed look-up does not show that the write failed, so the code is Unavailable whatever the look-up's was.
      throw error.with({ verdict: "Unavailable", unexpected }).adding(message);
    });
    if (found === undefined) throw error.adding("no effect of it has shown so far");
    return found;
  }
}
