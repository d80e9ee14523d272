import { randomUUID } from "node:crypto";
import * as z from "zod";
import { byIdOrName, type Cloud, exceeds, type Image, sumOf, type Volume } from "../model.js";
import { fault, refuse } from "../refusal.js";
import { sameText } from "../wire.js";

export const VOLUME_CREATE_MS = 800;
const DELETE_MS = 300;
const MAX_MESSAGES = 1000;
const DELETABLE = ["available", "error", "error_restoring", "error_extending", "error_managing"];

export const VolumeMetadata = z.record(z.string().min(1).max(255), z.string().max(255));
export const VolumeOrder = z.object({
  size: z.int().min(1),
  name: z.string().max(255).nullish(),
  description: z.string().max(255).nullish(),
  imageRef: z.string().nullish(),
  volume_type: z.string().nullish(),
  availability_zone: z.string().nullish(),
  metadata: VolumeMetadata.nullish(),
});
type VolumeOrder = z.infer<typeof VolumeOrder>;

export function volumeOf(cloud: Cloud, id: string): Volume {
  return cloud.volumes.get(id) ?? refuse(fault(404, `Volume ${id} could not be found.`));
}

export function usedGigabytes(cloud: Cloud): number {
  return sumOf(cloud.volumes, ({ size }) => size);
}

export function createVolume(cloud: Cloud, projectId: string, order: VolumeOrder): Volume {
  const typeName = order.volume_type || "__DEFAULT__";
  const type = cloud.volumeTypes.find(({ id, name }) => id === typeName || sameText(name, typeName));
  if (!type) {
    const reference = z.guid().safeParse(typeName).success ? typeName : `with name ${typeName}`;
    throw fault(404, `Volume type ${reference} could not be found.`);
  }
  const image = order.imageRef ? sourceImage(cloud, order.imageRef, order.size) : undefined;
  const zone = order.availability_zone || cloud.volumeZones[0] || "nova";
  if (!cloud.volumeZones.includes(zone)) throw fault(400, `Availability zone '${zone}' is invalid.`);
  checkQuotas(cloud, order.size);

  const volume: Volume = {
    id: randomUUID(),
    serial: ++cloud.serial,
    projectId,
    name: order.name ?? "",
    description: order.description ?? null,
    status: "creating",
    size: order.size,
    zone,
    type: type.name,
    metadata: order.metadata ?? {},
    image,
    bootable: false,
    createdAt: cloud.timeline.now(),
    updatedAt: cloud.timeline.now(),
  };
  cloud.volumes.set(volume.id, volume);
  cloud.timeline.after(VOLUME_CREATE_MS + cloud.settings.delayMs.volume, () => finishVolume(cloud, volume));
  return volume;
}

function sourceImage(cloud: Cloud, reference: string, size: number): Image {
  const image = byIdOrName(cloud.images, reference);
  if (!image) throw fault(400, "Invalid image identifier or unable to access requested image.");
  if (image.status !== "active") throw fault(400, `Invalid input received: Image ${image.id} is not active.`);
  if (size >= image.min_disk) return image;
  const reason = `Volume size ${size}GB cannot be smaller than the image minDisk size ${image.min_disk}GB.`;
  throw fault(400, `Invalid input received: ${reason}`);
}

function checkQuotas(cloud: Cloud, size: number): void {
  const { volumes, gigabytes, per_volume_gigabytes } = cloud.settings.quotas;
  if (exceeds(cloud, "per_volume_gigabytes", () => size)) {
    const reason = `Requested volume size ${size}G is larger than maximum allowed limit ${per_volume_gigabytes}G.`;
    throw fault(413, `VolumeSizeExceedsLimit: ${reason}`);
  }
  if (exceeds(cloud, "gigabytes", () => usedGigabytes(cloud) + size)) {
    const reason = "Requested volume or snapshot exceeds allowed gigabytes quota.";
    const figures = `Requested ${size}G, quota is ${gigabytes}G and ${usedGigabytes(cloud)}G has been consumed.`;
    throw fault(413, `VolumeSizeExceedsAvailableQuota: ${reason} ${figures}`);
  }
  if (exceeds(cloud, "volumes", () => cloud.volumes.size + 1)) {
    throw fault(
      413,
      `VolumeLimitExceeded: Maximum number of volumes allowed (${volumes}) exceeded for quota 'volumes'.`,
    );
  }
}

function finishVolume(cloud: Cloud, volume: Volume): void {
  if (cloud.settings.failing.has("volume")) {
    reviseVolume(cloud, volume, { status: "error" });
    cloud.messages.push({ id: randomUUID(), volumeId: volume.id, createdAt: cloud.timeline.now() });
    if (cloud.messages.length > MAX_MESSAGES) cloud.messages.shift();
  } else {
    reviseVolume(cloud, volume, { status: "available", bootable: volume.image !== undefined });
  }
}

/**
 * Changes a volume's own record, which moves `updated_at`. Cinder keeps metadata elsewhere, so that does not move it.
 */
export function reviseVolume(cloud: Cloud, volume: Volume, change: Partial<Volume>): void {
  Object.assign(volume, change, { updatedAt: cloud.timeline.now() });
}

export function isDeletable(volume: Volume): boolean {
  return DELETABLE.includes(volume.status) && !volume.attachment && !volume.hasSnapshot;
}

export function deleteVolume(cloud: Cloud, volume: Volume): void {
  if (!isDeletable(volume)) {
    const others = "migrating, attached, belong to a group, have snapshots, awaiting a transfer, or be disassociated";
    const rule = `Volume status must be ${DELETABLE.join(" or ")} and must not be ${others}`;
    throw fault(400, `Invalid volume: ${rule} from snapshots after volume transfer.`);
  }
  reviseVolume(cloud, volume, { status: "deleting" });
  cloud.timeline.after(DELETE_MS, () => {
    if (cloud.settings.failing.has("volume-delete")) reviseVolume(cloud, volume, { status: "error_deleting" });
    else cloud.volumes.delete(volume.id);
  });
}

/** Only one server can reserve a volume, so of two creates with the same boot volume only one succeeds. */
export function reserveVolume(cloud: Cloud, volume: Volume, serverId: string): void {
  if (volume.status !== "available") {
    const rule = "status must be available or downloading to reserve";
    throw fault(400, `Invalid volume: Volume ${volume.id} ${rule}, but the current status is ${volume.status}.`);
  }
  reviseVolume(cloud, volume, { status: "reserved", attachment: { id: randomUUID(), serverId, status: "reserved" } });
}

export function attachVolume(cloud: Cloud, volume: Volume, serverId: string): void {
  const id = volume.attachment?.id ?? randomUUID();
  reviseVolume(cloud, volume, { status: "in-use", attachment: { id, serverId, status: "attached" } });
}

export function detachVolume(cloud: Cloud, volume: Volume): void {
  reviseVolume(cloud, volume, { status: "available", attachment: undefined });
}
