/** The typed root volume that the driver makes ahead of the server, and keeps while no host is free. */
import { DriverError } from "../../driver/errors.js";
import type { Volume } from "./api/cinder.js";
import { buildFailure } from "./errors.js";
import { ownMetadata, ownsVolume, volumeFilter } from "./ownership.js";
import type { Plan } from "./plan.js";
import { isDoomed, isUnused, isVouchedFor, markUnused, mayRemove, type RootVolume } from "./proof.js";
import { type MachineScope, waitFor } from "./scope.js";
import { metadataOf, VOLUME_ZONE_TAG, volumeZoneOf } from "./spec.js";
import { isBusy, removeVolume, settleVolume } from "./volumes.js";
import { createOnce } from "./writes.js";

/**
 * The metadata key that records what was asked for. Some backends round the size up and some clouds substitute the
 * zone, and such a volume must not count as stale at every attempt.
 */
const ORDER_KEY = "mcm-driver.ordered-as";

/** Returns one volume that fits the class, ready to boot from. `found` were read at `foundAt`, and no server uses them. */
export async function ensureRootVolume(
  scope: MachineScope,
  plan: Plan,
  found: Volume[],
  foundAt: number,
): Promise<RootVolume> {
  let kept: Volume | undefined;
  // Of several, it is best to use the one that could not be removed, and else the oldest. Cinder lists the newest first.
  for (const candidate of found.toReversed().sort((a, b) => Number(mayRemove(a)) - Number(mayRemove(b)))) {
    const volume = await settleVolume(scope, candidate);
    if (!volume || volume.name !== scope.name) continue;
    const fits = volume.status === "available" && !isDoomed(volume) && orderOf(volume) === orderFor(plan);
    if (fits && !kept) kept = volume;
    else await removeSpareVolume(scope, volume);
  }
  if (!kept) return createVolume(scope, plan, found);
  scope.reused("volume");
  return { id: kept.id, unusedAt: isUnused(kept) ? foundAt : undefined };
}

/** A create has no order to delete, so a volume that may have booted stays until its Machine goes. */
export async function removeSpareVolume(scope: MachineScope, volume: Volume): Promise<void> {
  // Cinder sets `bootable` once it has copied the image.
  const neverReady = ({ status, bootable }: Volume): boolean => status === "error" && bootable === "false";
  const { stays } = await removeVolume(scope, volume, (now) => mayRemove(now) || neverReady(now));
  if (stays) scope.log.warn(`volume ${volume.id} is not needed, and stays: ${stays}`);
}

/**
 * After a failed attempt: frees the volume, since Nova can refuse a server after reserving it, and marks it as unused
 * if that is still known. It fails no call: without the mark, the volume only stays longer.
 */
export async function keepRootVolume(scope: MachineScope, root: RootVolume): Promise<void> {
  try {
    const found = await scope.cloud.cinder.volume(root.id, scope.signal);
    const volume = found && (await settleVolume(scope, found));
    if (volume?.status === "available" && volume.name === scope.name && isVouchedFor(scope, root)) {
      await markUnused(scope, volume);
    }
  } catch (caught) {
    scope.log.warn({ code: DriverError.from(caught).code }, `volume ${root.id} may stay reserved, or unmarked`);
  }
}

async function createVolume(scope: MachineScope, plan: Plan, earlier: Volume[]): Promise<RootVolume> {
  const { cloud, marks, name, signal } = scope;
  const { spec, image } = plan;
  const volume = {
    name,
    size: spec.rootDiskSize,
    volume_type: spec.rootDiskType,
    imageRef: image.id,
    availability_zone: volumeZoneOf(spec),
    metadata: { ...metadataOf(spec), ...ownMetadata(marks, name), [ORDER_KEY]: orderFor(plan) },
  };
  const isNew = (one: Volume): boolean =>
    ownsVolume(marks, one) && one.attachments.length === 0 && earlier.every(({ id }) => id !== one.id);
  scope.progress("creating the root volume");
  const orderedAt = scope.clock.now();
  // One that is only found could be an older volume which the first list left out.
  let answered = false;
  const create = async (): Promise<{ id: string }> => {
    const made = await cloud.cinder.createVolume(volume, signal);
    answered = true;
    return made;
  };
  const find = async (): Promise<Volume | undefined> => (await cloud.cinder.volumesNamed(name, signal)).find(isNew);
  const { id } = await createOnce(scope, create, find).catch((caught) => {
    const error = DriverError.from(caught);
    if (!/Availability zone .* is invalid/i.test(error.message)) throw caught;
    throw error.adding(`set the class tag ${VOLUME_ZONE_TAG} to one of Cinder's zones, or to "none"`);
  });
  return awaitReady(scope, { id, unusedAt: answered ? orderedAt : undefined });
}

async function awaitReady(scope: MachineScope, root: RootVolume): Promise<RootVolume> {
  const { clock, cloud, identity, marks, signal } = scope;
  const { id } = root;
  const { volume } = await waitFor(scope, `volume ${id} to be ready`, cloud.pace.volume, async () => {
    const askedAt = clock.now();
    const current = await cloud.cinder.newVolume(id, volumeFilter(marks, identity.tags), signal);
    if (!current || !isBusy(current)) return { volume: current };
    if (["creating", "downloading"].includes(current.status)) root.unusedAt = askedAt;
    return undefined;
  });
  if (volume?.status === "available") return root;
  if (!volume) throw new DriverError("Aborted", `volume ${id} vanished while it was being made`);
  if (!volume.status.startsWith("error")) throw new DriverError("Aborted", `volume ${id} has been taken by a server`);

  // The reason is a courtesy: a cloud may not offer it.
  const reason = await cloud.cinder.reasonFor(id, signal).catch(() => undefined);
  await removeSpareVolume(scope, volume);
  throw buildFailure(`volume ${id} failed and was removed`, reason ?? "Cinder gives no reason");
}

function orderFor({ spec, image, volumeType }: Plan): string {
  return order(image.id, spec.rootDiskSize, volumeType?.name ?? spec.rootDiskType, volumeZoneOf(spec));
}

/** A volume that upstream made has no record, and is judged by what it is. */
function orderOf({ metadata, volume_image_metadata, size, volume_type, availability_zone }: Volume): unknown {
  return metadata[ORDER_KEY] ?? order(volume_image_metadata?.image_id, size, volume_type, availability_zone);
}

/** Cinder takes 255 characters. */
function order(...fields: unknown[]): string {
  return fields.join(" ").trim().slice(0, 255);
}
