/**
 * The two metadata entries, "unused" and "doomed", that allow deleting a volume when its Machine is not being deleted.
 * docs/safety.md explains their rules.
 */
import { MINUTE } from "../../support/clock.js";
import type { Volume } from "./api/cinder.js";
import type { MachineContext } from "./context.js";

const UNUSED_KEY = "mcm-driver.unused";
const DOOMED_KEY = "mcm-driver.doomed";
/**
 * No field shows that a guest has booted from a volume. So a create can be sure that its volume is unused only if it
 * has not lost sight of the volume for longer than this.
 */
const MAX_UNWATCHED_MS = 2 * MINUTE;

export const NO_PROOF = "nothing proves that it holds nobody's data";

/** The volume that a create attempt boots from. */
export interface RootVolume extends Volume {
  /** The last time at which we knew that no guest had run on the volume. Undefined once that is in doubt. */
  unusedAt: number | undefined;
}

export function mayRemove(volume: Volume): boolean {
  return isUnused(volume) || isDoomed(volume);
}

/**
 * Whether the volume has a valid "unused" mark. The mark contains `updated_at`, so any attach or renaming invalidates
 * it. It also contains the volume's ID, so it is not valid on a copy.
 */
export function isUnused(volume: Volume): boolean {
  return (
    volume.status === "available" && Boolean(volume.updated_at) && volume.metadata[UNUSED_KEY] === unusedValue(volume)
  );
}

export function isDoomed(volume: Volume): boolean {
  return volume.metadata[DOOMED_KEY] === doomedValue(volume);
}

/** Whether `unusedAt` is recent enough that we can still be sure that no guest has run on the volume. */
export function isVouchedFor({ clock }: MachineContext, unusedAt: number | undefined): boolean {
  return unusedAt !== undefined && clock.now() - unusedAt <= MAX_UNWATCHED_MS;
}

/**
 * Marks the volume as never used. `volume` must have been read while `isVouchedFor` was true. If the volume has changed
 * since that read, the mark is invalid from the start.
 */
export async function markUnused({ connection, signal }: MachineContext, volume: Volume): Promise<void> {
  if (!isUnused(volume)) await connection.cinder.setMetadata(volume.id, { [UNUSED_KEY]: unusedValue(volume) }, signal);
}

/** Records that the volume's deletion was ordered, so that the orphan collector can complete it later. */
export async function markDoomed({ connection, signal }: MachineContext, volume: Volume): Promise<void> {
  if (!isDoomed(volume)) await connection.cinder.setMetadata(volume.id, { [DOOMED_KEY]: doomedValue(volume) }, signal);
}

function unusedValue({ id, updated_at }: Volume): string {
  return `${id} ${updated_at}`;
}

/** Cinder limits a metadata value to 255 characters. */
function doomedValue({ id, name }: Volume): string {
  return `${id} ${name}`.slice(0, 255);
}
