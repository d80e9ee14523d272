/** The typed root volume that the driver makes ahead of the server, and keeps while no host is free. */
import { DriverError } from "../../driver/errors.js";
import type { Volume } from "./api/cinder.js";
import { buildFailure } from "./errors.js";
import { ownsVolume, volumeFilter } from "./ownership.js";
import type { Plan } from "./plan.js";
import { type MachineScope, waitFor } from "./scope.js";
import { metadataOf, VOLUME_ZONE_TAG, volumeZoneOf } from "./spec.js";
import { isBusy, removeVolume, settleVolume } from "./volumes.js";
import { createOnce } from "./writes.js";

/**
 * The metadata key that records what was asked for. Some backends round the size up and some clouds substitute the
 * zone, and such a volume must not count as stale at every attempt.
 */
const ORDER_KEY = "mcm-driver.ordered-as";

/** Returns the ID of the one volume that fits the class, ready to boot from. Other unused ones are removed. */
export async function ensureRootVolume(scope: MachineScope, plan: Plan, unused: Volume[]): Promise<string> {
  let kept: Volume | undefined;
  for (const candidate of unused) {
    const volume = await settleVolume(scope, candidate);
    if (!kept && volume?.status === "available" && orderOf(volume) === orderFor(plan)) kept = volume;
    else if (volume) await removeVolume(scope, volume);
  }
  if (kept) scope.reused("volume");
  return kept?.id ?? awaitReady(scope, await createVolume(scope, plan, unused));
}

async function createVolume(scope: MachineScope, plan: Plan, earlier: Volume[]): Promise<string> {
  const { cloud, marks, name, signal } = scope;
  const { spec, image } = plan;
  const volume = {
    name,
    size: spec.rootDiskSize,
    volume_type: spec.rootDiskType,
    imageRef: image.id,
    availability_zone: volumeZoneOf(spec),
    metadata: { ...metadataOf(spec), [ORDER_KEY]: orderFor(plan) },
  };
  const isNew = (one: Volume): boolean =>
    ownsVolume(marks, one) && one.attachments.length === 0 && earlier.every(({ id }) => id !== one.id);
  scope.progress("creating the root volume");
  try {
    const { id } = await createOnce<{ id: string }>(
      scope,
      () => cloud.cinder.createVolume(volume, signal),
      async () => (await cloud.cinder.volumesNamed(name, signal)).find(isNew),
    );
    return id;
  } catch (caught) {
    const error = DriverError.from(caught);
    if (!/Availability zone .* is invalid/i.test(error.message)) throw caught;
    throw error.adding(`set the class tag ${VOLUME_ZONE_TAG} to one of Cinder's zones, or to "none"`);
  }
}

async function awaitReady(scope: MachineScope, id: string): Promise<string> {
  const { cloud, identity, marks, signal } = scope;
  const { volume } = await waitFor(scope, `volume ${id} to be ready`, cloud.pace.volume, async () => {
    const current = await cloud.cinder.newVolume(id, volumeFilter(marks, identity.tags), signal);
    return current && isBusy(current) ? undefined : { volume: current };
  });
  if (volume?.status === "available") return id;
  if (!volume) throw new DriverError("Aborted", `volume ${id} vanished while it was being made`);
  if (!volume.status.startsWith("error")) throw new DriverError("Aborted", `volume ${id} has been taken by a server`);

  // The reason is a courtesy: a cloud may not offer it.
  const reason = await cloud.cinder.reasonFor(id, signal).catch(() => undefined);
  await removeVolume(scope, volume);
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
