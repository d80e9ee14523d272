/** The root volume that the driver creates before the server, and keeps while no host has capacity. */
import { DriverError, waitFor, warnOfRemains, writeOnce } from "../../kit/index.js";
import type { Volume } from "./api/cinder.js";
import { buildFailure } from "./errors.js";
import type { CreateContext } from "./kept.js";
import { isOwnVolume, ownMetadata, ownsVolume, volumeFilter } from "./ownership.js";
import { volumePart, zoneScope } from "./parts.js";
import type { Plan } from "./plan.js";
import { isDoomed, isUnused, isVouchedFor, markUnused, mayRemove, type RootVolume } from "./proof.js";
import { metadataOf, VOLUME_ZONE_TAG, volumeZoneOf } from "./spec.js";
import { awaitQuota, bringToRest, isBusy, removeVolume } from "./volumes.js";

/**
 * The metadata key that records the image, size, type and zone that were requested. Some backends round the size up,
 * and some clouds substitute the zone. Comparing the actual values would replace such a volume at every attempt.
 */
const ORDER_KEY = "mcm-driver.ordered-as";

/**
 * Returns a volume that fits the class and is ready to boot from: a kept one if possible, or else a new one. `found`
 * are the Machine's volumes that no server uses, as read at the time `foundAt`.
 */
export async function ensureRootVolume(
  context: CreateContext,
  plan: Plan,
  found: Volume[],
  foundAt: number,
): Promise<RootVolume> {
  let kept: Volume | undefined;
  // Among several volumes, prefer one that we would not be allowed to delete, and then the oldest. Cinder lists the
  // newest first.
  for (const candidate of found.toReversed().sort((a, b) => Number(mayRemove(a)) - Number(mayRemove(b)))) {
    const volume = await settle(context, candidate.id, candidate);
    if (!volume) continue;
    const fits = volume.status === "available" && !isDoomed(volume) && isOrderedAs(volume, plan);
    if (fits && !kept) kept = volume;
    else await removeSpareVolume(context, volume);
  }
  if (!kept) return createVolume(context, plan, found);
  context.reused("volume");
  return { ...kept, unusedAt: isUnused(kept) ? foundAt : undefined };
}

/**
 * Deletes a volume that the create does not need, if that is safe. One that a guest may have booted from stays until
 * its Machine is deleted.
 */
export async function removeSpareVolume(context: CreateContext, volume: Volume): Promise<void> {
  // Cinder sets `bootable` once it has copied the image, so a volume that failed before that holds no data.
  const neverReady = ({ status, bootable }: Volume): boolean => status === "error" && bootable === "false";
  const part = await removeVolume(context, volume, (now) => mayRemove(now) || neverReady(now));
  warnOfRemains(context.log, { parts: [part] });
  if (part.stays) return context.kept.note({ ...part, unused: false });
  context.kept.drop(part);
  await awaitQuota(context);
}

/**
 * Prepares the volume for reuse after a failed attempt. It removes any reservation, because Nova can reject a server
 * after reserving its volume, and marks the volume as unused if we still know that it is. Returns false if no server
 * can boot from the volume. It never throws: without the mark, the volume only stays longer.
 */
export async function keepRootVolume(context: CreateContext, root: RootVolume, failure: DriverError): Promise<boolean> {
  // After any other failure, a server may be using the volume, so leave it alone.
  if (failure.code !== "ResourceExhausted" && !isVouchedFor(context, root.unusedAt)) return false;
  try {
    const volume = await settle(context, root.id, await context.connection.cinder.volume(root.id, context.signal));
    if (volume?.status !== "available") return false;
    if (isVouchedFor(context, root.unusedAt)) {
      await markUnused(context, volume);
      context.kept.note({ ...volumePart(context, volume), unused: true });
    }
  } catch (caught) {
    context.log.warn({ code: DriverError.from(caught).code }, `volume ${root.id} may stay reserved, or unmarked`);
  }
  return true;
}

/**
 * Waits until the volume is in a stable state, and records that in `kept`. Returns undefined if the volume is gone, or
 * is no longer the Machine's.
 */
async function settle(context: CreateContext, id: string, found: Volume | undefined): Promise<Volume | undefined> {
  const volume = found && (await bringToRest(context, found));
  const own = volume && isOwnVolume(context, volume) ? volume : undefined;
  if (own) context.kept.note(volumePart(context, own));
  else context.kept.drop({ id });
  return own;
}

async function createVolume(context: CreateContext, plan: Plan, earlier: Volume[]): Promise<RootVolume> {
  const { connection, basics, signal } = context;
  const { name } = context.machine;
  const { spec, image, volumeType } = plan;
  const volume = {
    name,
    size: spec.rootDiskSize ?? 0,
    volume_type: volumeType,
    imageRef: image.id,
    availability_zone: volumeZoneOf(spec),
    metadata: { ...metadataOf(spec), ...ownMetadata(basics, name), [ORDER_KEY]: orderFor(plan) },
  };
  const isNew = (one: Volume): boolean =>
    ownsVolume(basics, one) && one.attachments.length === 0 && earlier.every(({ id }) => id !== one.id);
  context.progress("creating the root volume");
  const orderedAt = context.clock.now();
  const { id, unusedAt } = await writeOnce(context, {
    send: async () => ({ ...(await connection.cinder.createVolume(volume, signal)), unusedAt: orderedAt }),
    async find() {
      const found = (await connection.cinder.volumesNamed(name, signal)).find(isNew);
      // This could be an older volume that the first list missed, so it is not known to be unused.
      return found && { ...found, unusedAt: undefined };
    },
  }).catch((caught) => {
    const error = DriverError.from(caught);
    if (!/Availability zone .* is invalid/i.test(error.message)) throw caught;
    throw error.adding(`set the class tag ${VOLUME_ZONE_TAG} to one of Cinder's zones, or to "none"`);
  });
  context.made("volume");
  context.kept.note(volumePart(context, { ...volume, id, status: "creating", attachments: [] }));
  return awaitReady(context, id, unusedAt);
}

async function awaitReady(context: CreateContext, id: string, orderedAt: number | undefined): Promise<RootVolume> {
  const { clock, connection, basics, signal } = context;
  let unusedAt = orderedAt;
  const volume = await waitFor(context, {
    what: `volume ${id} to be ready`,
    pace: connection.pace.volume,
    async read() {
      const askedAt = clock.now();
      const current = await connection.cinder.newVolume(id, volumeFilter(basics), signal);
      if (current && ["creating", "downloading"].includes(current.status)) unusedAt = askedAt;
      return current;
    },
    isDone: (current) => !current || !isBusy(current),
  });
  if (!volume) {
    context.kept.drop({ id });
    throw new DriverError("Aborted", `volume ${id} vanished while it was being made`);
  }
  context.kept.note(volumePart(context, volume));
  if (volume.status === "available") return { ...volume, unusedAt };
  if (!volume.status.startsWith("error")) throw new DriverError("Aborted", `volume ${id} has been taken by a server`);

  // The reason only improves the message, and not every cloud offers it.
  const reason = await connection.cinder.reasonFor(id, signal).catch(() => undefined);
  await removeSpareVolume(context, volume);
  const what = `volume ${id} failed${context.kept.has(volume) ? "" : " and was removed"}`;
  const failure = buildFailure(what, reason ?? "Cinder gives no reason");
  throw failure.within(() => zoneScope(volume.availability_zone));
}

function orderFor({ spec, image, volumeType }: Plan): string {
  return order(image.id, spec.rootDiskSize, volumeType, volumeZoneOf(spec));
}

/**
 * Whether the volume was requested with the class's current settings. Upstream's volumes have no such record, so their
 * actual values are compared. The type can be in another letter case.
 */
function isOrderedAs(volume: Volume, plan: Plan): boolean {
  const { metadata, volume_image_metadata, size, volume_type, availability_zone } = volume;
  const ordered = metadata[ORDER_KEY] ?? order(volume_image_metadata?.image_id, size, volume_type, availability_zone);
  return String(ordered).toLowerCase() === orderFor(plan).toLowerCase();
}

/** Cinder limits a metadata value to 255 characters. */
function order(...fields: unknown[]): string {
  return fields.join(" ").trim().slice(0, 255);
}
