import { type Context, Hono } from "hono";
import * as z from "zod";
import { isRecord, parseJson } from "../../../support/json.js";
import { MAX_VOLUME_VERSION } from "../discovery.js";
import { callerOf, mayReach } from "../keystone.js";
import type { Cloud, Volume } from "../model.js";
import { fault, refuse } from "../refusal.js";
import {
  bodyOf,
  listBody,
  microversions,
  originOf,
  type Page,
  pageOf,
  sameText,
  schemaFault,
  type Versioned,
} from "../wire.js";
import { attachmentView, messageView, volumeView } from "./views.js";
import {
  createVolume,
  deleteVolume,
  detachVolume,
  reserveVolume,
  reviseVolume,
  usedGigabytes,
  VolumeMetadata,
  VolumeOrder,
  volumeOf,
} from "./volumes.js";

const NewVolume = z.object({ volume: VolumeOrder });
const ChangedVolume = z.object({
  volume: z.strictObject({ name: z.string(), description: z.string(), metadata: VolumeMetadata }).partial(),
});
const Metadata = z.strictObject({ metadata: VolumeMetadata });
const NewAttachment = z.object({ attachment: z.object({ volume_uuid: z.guid(), instance_uuid: z.guid() }) });
const LIST_PARAMETERS = [
  "name",
  "status",
  "metadata",
  "bootable",
  "availability_zone",
  "limit",
  "marker",
  "sort",
  "offset",
];

export function cinder(cloud: Cloud): Hono<Versioned> {
  const app = new Hono<Versioned>();
  app.use(microversions("volume", () => ({ major: 3, min: 0, max: MAX_VOLUME_VERSION })));
  addVolumes(app, cloud);
  addAttachments(app, cloud);
  app.get("/messages", (c) => {
    requireVersion(c, 3);
    const wanted = c.get("version") >= 5 ? c.req.query("resource_uuid") : undefined;
    const messages = cloud.messages.filter(({ volumeId }) => wanted === undefined || volumeId === wanted);
    return c.json({ messages: messages.reverse().map(messageView) });
  });
  app.get("/snapshots", (c) => {
    const volumes = [...cloud.volumes.values()].filter(({ hasSnapshot }) => hasSnapshot);
    // In this simulator a volume has at most one snapshot, which has the volume's ID.
    return c.json({ snapshots: volumes.map(({ id, size }) => ({ id, volume_id: id, size, status: "available" })) });
  });
  app.get("/types", (c) => c.json({ volume_types: cloud.volumeTypes.map((type) => ({ ...type, is_public: true })) }));
  app.get("/os-availability-zone", (c) =>
    c.json({
      availabilityZoneInfo: cloud.volumeZones.map((zoneName) => ({ zoneName, zoneState: { available: true } })),
    }),
  );
  app.get("/limits", (c) => {
    const absolute = {
      maxTotalVolumes: cloud.settings.quotas.volumes,
      totalVolumesUsed: cloud.volumes.size,
      maxTotalVolumeGigabytes: cloud.settings.quotas.gigabytes,
      totalGigabytesUsed: usedGigabytes(cloud),
    };
    return c.json({ limits: { rate: [], absolute } });
  });
  return app;
}

function requireVersion(c: Context<Versioned>, minor: number): void {
  if (c.get("version") < minor) throw fault(404, "The resource could not be found.");
}

function addVolumes(app: Hono<Versioned>, cloud: Cloud): void {
  const view = (c: Context): ((volume: Volume) => object) => volumeView.bind(null, cloud, originOf(c));
  function volumeIn(c: Context): Volume {
    const volume = volumeOf(cloud, c.req.param("id") ?? "");
    return mayReach(cloud, c, volume.projectId)
      ? volume
      : refuse(fault(404, `Volume ${volume.id} could not be found.`));
  }

  app.get("/volumes", (c) => c.json(listBody("volumes", volumePage(cloud, c), ({ id, name }) => ({ id, name }))));
  app.get("/volumes/detail", (c) => c.json(listBody("volumes", volumePage(cloud, c), view(c))));
  app.get("/volumes/:id", (c) => c.json({ volume: view(c)(volumeIn(c)) }));
  app.post("/volumes", async (c) => {
    const { volume } = await bodyOf(c, NewVolume, schemaFault);
    return c.json({ volume: view(c)(createVolume(cloud, callerOf(cloud, c).project.id, volume)) }, 202);
  });
  app.put("/volumes/:id", async (c) => {
    const { volume: change } = await bodyOf(c, ChangedVolume, schemaFault);
    const volume = Object.assign(volumeIn(c), change);
    // The answer still has the old `updated_at`.
    const answer = c.json({ volume: view(c)(volume) });
    reviseVolume(cloud, volume, {});
    return answer;
  });
  app.post("/volumes/:id/metadata", async (c) => {
    const { metadata } = await bodyOf(c, Metadata, schemaFault);
    const volume = volumeIn(c);
    volume.metadata = { ...volume.metadata, ...metadata };
    return c.json({ metadata: volume.metadata });
  });
  app.delete("/volumes/:id", (c) => {
    const volume = volumeIn(c);
    if (c.get("version") >= 23 && c.req.query("force") === "true") {
      throw fault(403, "Policy doesn't allow volume:force_delete to be performed.");
    }
    deleteVolume(cloud, volume);
    return c.body(null, 202);
  });
}

/** Newest first, unless the request sorts upwards. */
function volumePage(cloud: Cloud, c: Context<Versioned>): Page<Volume> {
  const query = c.req.query();
  const unknown = Object.keys(query).find((name) => !LIST_PARAMETERS.includes(name));
  if (unknown && c.get("version") >= 31) throw fault(400, `Invalid filters ${unknown} are found in query options.`);
  const upwards = query.sort?.endsWith(":asc") ?? false;
  const marker = query.marker === undefined ? undefined : volumeOf(cloud, query.marker).serial;
  const hasMetadata = metadataFilter(query.metadata);
  const { project } = callerOf(cloud, c);
  const volumes = [...cloud.volumes.values()].filter(
    (volume) =>
      volume.projectId === project.id &&
      (marker === undefined || (upwards ? volume.serial > marker : volume.serial < marker)) &&
      (query.name === undefined || sameText(volume.name, query.name)) &&
      (query.status === undefined || volume.status === query.status) &&
      (query.availability_zone === undefined || volume.zone === query.availability_zone) &&
      (query.bootable === undefined || sameText(String(volume.bootable), query.bootable)) &&
      hasMetadata(volume),
  );
  return pageOf(c, upwards ? volumes : volumes.reverse(), cloud.settings.pageSize ?? 1000);
}

/** A malformed filter matches nothing. */
function metadataFilter(text: string | undefined): (volume: Volume) => boolean {
  const wanted = parseJson(text ?? "{}");
  if (!isRecord(wanted)) return () => false;
  const pairs = Object.entries(wanted);
  return ({ metadata }) =>
    pairs.every(([key, value]) => key in metadata && sameText(metadata[key] ?? "", String(value)));
}

function addAttachments(app: Hono<Versioned>, cloud: Cloud): void {
  app.use("/attachments/*", async (c, next) => {
    requireVersion(c, 27);
    await next();
  });
  app.on("GET", ["/attachments", "/attachments/detail"], (c) => {
    const { volume_id, instance_id } = c.req.query();
    const held = [...cloud.volumes.values()].filter(
      ({ id, attachment }) =>
        attachment && id === (volume_id ?? id) && attachment.serverId === (instance_id ?? attachment.serverId),
    );
    return c.json({ attachments: held.map(attachmentView) });
  });
  app.post("/attachments", async (c) => {
    const { attachment } = await bodyOf(c, NewAttachment, schemaFault);
    const volume = volumeOf(cloud, attachment.volume_uuid);
    reserveVolume(cloud, volume, attachment.instance_uuid);
    return c.json({ attachment: attachmentView(volume) });
  });
  app.delete("/attachments/:id", (c) => {
    const id = c.req.param("id");
    const volume =
      [...cloud.volumes.values()].find(({ attachment }) => attachment?.id === id) ??
      refuse(fault(404, `Volume attachment could not be found with filter: attachment_id = ${id}.`));
    // Cinder lets an attachment that is only reserved be deleted, even if its server exists.
    if (volume.attachment?.status === "attached" && cloud.servers.has(volume.attachment.serverId)) {
      const advice = `Detach volume from instance ${volume.attachment.serverId} using the Compute API`;
      throw fault(409, `ConflictNovaUsingAttachment: ${advice}`);
    }
    detachVolume(cloud, volume);
    return c.json({ attachments: [] });
  });
}
