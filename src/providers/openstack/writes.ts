import { DriverError } from "../../driver/errors.js";
import { lookForLateWrite } from "../../support/poll.js";
import { LostAnswer } from "./errors.js";
import type { MachineScope } from "./scope.js";

/** OpenStack has no idempotency key, so a create whose answer was lost is looked for, and never sent again blindly. */
export async function createOnce<T>(
  { clock, signal, progress }: MachineScope,
  create: () => Promise<T>,
  look: () => Promise<T | undefined>,
): Promise<T> {
  try {
    return await create();
  } catch (caught) {
    if (!(caught instanceof LostAnswer)) throw caught;
    progress("looking for the effect of a request whose answer was lost");
    // Unavailable also makes the driver give the write more time before this Machine's next call looks.
    const found = await lookForLateWrite(clock, signal, look).catch((failure) => {
      signal.throwIfAborted();
      throw new DriverError("Unavailable", caught.message).adding(DriverError.from(failure).message);
    });
    if (found === undefined) throw caught.adding("no effect of it has shown so far");
    return found;
  }
}
