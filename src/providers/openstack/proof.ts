/** The two marks that let a volume be removed without its Machine's order. docs/safety.md states their rules. */
import { MINUTE } from "../../support/clock.js";
import type { Volume } from "./api/cinder.js";
import type { MachineContext } from "./context.js";

const UNUSED_KEY = "mcm-driver.unused";
const DOOMED_KEY = "mcm-driver.doomed";
/** No field shows that a volume has booted, so a create that lost sight of it for longer cannot vouch for it. */
const MAX_UNWATCHED_MS = 2 * MINUTE;

export const NO_PROOF = "nothing proves that it holds nobody's data";

/** The volume that an attempt boots from. */
export interface RootVolume extends Volume {
  /** The last time at which it was known that no guest had run on it. Undefined once that is in doubt. */
  unusedAt: number | undefined;
}

export function mayRemove(volume: Volume): boolean {
  return isUnused(volume) || isDoomed(volume);
}

/** Any attach and any renaming change `updated_at`. The ID keeps the mark from holding for a copy. */
export function isUnused(volume: Volume): boolean {
  return (
    volume.status === "available" && Boolean(volume.updated_at) && volume.metadata[UNUSED_KEY] === unusedValue(volume)
  );
}

export function isDoomed(volume: Volume): boolean {
  return volume.metadata[DOOMED_KEY] === doomedValue(volume);
}

/** Whether it is still known that no guest has run on it. */
export function isVouchedFor({ clock }: MachineContext, unusedAt: number | undefined): boolean {
  return unusedAt !== undefined && clock.now() - unusedAt <= MAX_UNWATCHED_MS;
}

/** `volume` must have been read while it was vouched for. A later change makes the mark invalid by itself. */
export async function markUnused({ connection, signal }: MachineContext, volume: Volume): Promise<void> {
  if (!isUnused(volume)) await connection.cinder.setMetadata(volume.id, { [UNUSED_KEY]: unusedValue(volume) }, signal);
}

/** Records an order to remove the volume, so that a later sweep can finish it. */
export async function markDoomed({ connection, signal }: MachineContext, volume: Volume): Promise<void> {
  if (!isDoomed(volume)) await connection.cinder.setMetadata(volume.id, { [DOOMED_KEY]: doomedValue(volume) }, signal);
}

function unusedValue({ id, updated_at }: Volume): string {
  return `${id} ${updated_at}`;
}

/** Cinder takes 255 characters. */
function doomedValue({ id, name }: Volume): string {
  return `${id} ${name}`.slice(0, 255);
}
