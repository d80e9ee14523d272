import { IMAGE_BYTES } from "../glance.js";
import type { Cloud, Volume } from "../model.js";
import { isoMicroseconds, linksTo } from "../wire.js";

export function volumeView(cloud: Cloud, origin: string, volume: Volume): object {
  const { id, attachment, image } = volume;
  const disks = cloud.servers.get(attachment?.serverId ?? "")?.disks ?? [];
  const device = disks.find(({ volumeId }) => volumeId === id)?.device;
  return {
    id,
    name: volume.name,
    description: volume.description,
    status: volume.status,
    size: volume.size,
    availability_zone: volume.zone,
    volume_type: volume.type,
    metadata: volume.metadata,
    created_at: isoMicroseconds(volume.createdAt),
    updated_at: isoMicroseconds(volume.updatedAt),
    links: linksTo(`${origin}/volume`, "v3", `${volume.projectId}/volumes/${id}`),
    user_id: cloud.users[0]?.id,
    "os-vol-tenant-attr:tenant_id": volume.projectId,
    replication_status: null,
    consistencygroup_id: null,
    snapshot_id: null,
    source_volid: volume.sourceId ?? null,
    bootable: String(volume.bootable),
    encrypted: false,
    multiattach: false,
    // A reservation does not show here.
    attachments:
      attachment?.status === "attached"
        ? [{ id, volume_id: id, attachment_id: attachment.id, server_id: attachment.serverId, device }]
        : [],
    ...(image &&
      volume.bootable && {
        volume_image_metadata: {
          image_id: image.id,
          image_name: image.name,
          min_disk: String(image.min_disk),
          min_ram: "0",
          container_format: "bare",
          disk_format: "raw",
          size: String(IMAGE_BYTES),
        },
      }),
  };
}

export function attachmentView({ id, attachment }: Volume): object {
  return { id: attachment?.id, status: attachment?.status, instance: attachment?.serverId, volume_id: id };
}

export function messageView({ id, volumeId, createdAt }: Cloud["messages"][number]): object {
  return {
    id,
    event_id: "VOLUME_VOLUME_001_003",
    user_message: "schedule allocate volume:Could not find any available weighted backend.",
    message_level: "ERROR",
    resource_type: "VOLUME",
    resource_uuid: volumeId,
    created_at: isoMicroseconds(createdAt),
  };
}
