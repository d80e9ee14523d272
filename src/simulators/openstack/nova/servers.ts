import type { Context, Hono } from "hono";
import * as z from "zod";
import { attachVolume, detachVolume, volumeOf } from "../cinder/volumes.js";
import { callerOf, mayReach } from "../keystone.js";
import type { Cloud, Server } from "../model.js";
import { fault, plainError, refuse } from "../refusal.js";
import { bodyOf, listBody, type Page, pageOf, schemaFault, type Versioned } from "../wire.js";
import { createServer, reserve } from "./create.js";
import { deleteServer } from "./delete.js";
import { ServerMetadata, serverOrderAt } from "./order.js";
import { serverView, VM_STATES } from "./views.js";

const MAX_REQUEST_BYTES = 114_688;
const LIST_PARAMETERS = [
  "name",
  "status",
  "tags",
  "tags-any",
  "limit",
  "marker",
  "sort_key",
  "sort_dir",
  "uuid",
  "deleted",
];
const Action = z.record(z.string(), z.unknown());
const Renaming = z.strictObject({ server: z.strictObject({ name: z.string().min(1).max(255) }) });
const Metadata = z.strictObject({ metadata: ServerMetadata });
const Attachment = z.object({
  volumeAttachment: z.object({ volumeId: z.guid(), delete_on_termination: z.boolean().optional() }),
});

function serverOf(cloud: Cloud, c: Context): Server {
  const id = c.req.param("id") ?? "";
  const server = cloud.servers.get(id);
  if (!server || !mayReach(cloud, c, server.projectId)) throw fault(404, `Instance ${id} could not be found.`);
  if (!server.cellDown) return server;
  const advice = "Please report this at http://bugs.launchpad.net/nova/ and attach the Nova API log if possible.";
  throw fault(500, `Unexpected API Error. ${advice}\n<class 'nova.exception.NovaException'>`);
}

function requireStatus(server: Server, action: string, ...allowed: Server["status"][]): void {
  if (allowed.includes(server.status)) return;
  throw fault(409, `Cannot '${action}' instance ${server.id} while it is in vm_state ${VM_STATES[server.status]}`);
}

export function addServers(app: Hono<Versioned>, cloud: Cloud): void {
  app.get("/servers", (c) => c.json(listBody("servers", serverPage(cloud, c), ({ id, name }) => ({ id, name }))));
  app.get("/servers/detail", (c) =>
    c.json(listBody("servers", serverPage(cloud, c), (server) => serverView(cloud, server, c, "list"))),
  );
  app.get("/servers/:id", (c) => c.json({ server: serverView(cloud, serverOf(cloud, c), c, "item") }));
  app.post("/servers", async (c) => {
    if (Buffer.byteLength(await c.req.text()) > MAX_REQUEST_BYTES) {
      throw plainError(413, `Request is too large. Larger than max_request_body_size (${MAX_REQUEST_BYTES}).`);
    }
    const { id } = createServer(
      cloud,
      callerOf(cloud, c).project.id,
      await bodyOf(c, serverOrderAt(c.get("version")), schemaFault),
    );
    return c.json(
      { server: { id, links: [{ rel: "self", href: `${c.req.url}/${id}` }], adminPass: "simulated" } },
      202,
    );
  });
  app.put("/servers/:id", async (c) => {
    const { server } = await bodyOf(c, Renaming, schemaFault);
    return c.json({ server: serverView(cloud, Object.assign(serverOf(cloud, c), server), c, "item") });
  });
  app.delete("/servers/:id", (c) => {
    deleteServer(cloud, serverOf(cloud, c), false);
    return c.body(null, 204);
  });
  app.post("/servers/:id/action", async (c) => {
    const [action = ""] = Object.keys(await bodyOf(c, Action, schemaFault));
    act(cloud, serverOf(cloud, c), action);
    return c.body(null, 202);
  });
  addMetadata(app, cloud);
  addVolumeAttachments(app, cloud);
}

function act(cloud: Cloud, server: Server, action: string): void {
  if (action === "forceDelete") {
    deleteServer(cloud, server, true);
  } else if (action === "lock" || action === "unlock") {
    server.locked = action === "lock";
  } else if (action === "os-stop") {
    requireStatus(server, "stop", "ACTIVE");
    server.status = "SHUTOFF";
  } else if (action === "os-start") {
    requireStatus(server, "start", "SHUTOFF");
    server.status = "ACTIVE";
  } else {
    throw fault(400, `There is no such action: ${action}`);
  }
}

/** Newest first. Servers that are soft-deleted or in a cell that is down are left out, with no sign of it. */
function serverPage(cloud: Cloud, c: Context<Versioned>): Page<Server> {
  const query = c.req.query();
  const unknown = Object.keys(query).find((name) => !LIST_PARAMETERS.includes(name));
  if (unknown && c.get("version") >= 75) throw fault(400, `Invalid input for query parameters ${unknown}.`);
  if (query.status === "DELETED") throw fault(403, "Only administrators may list deleted instances");
  const hasName = nameFilter(cloud, query.name);
  const marker = query.marker === undefined ? Number.POSITIVE_INFINITY : markerSerial(cloud, query.marker);
  const [all, any] = c.get("version") >= 26 ? [query.tags?.split(","), query["tags-any"]?.split(",")] : [];
  const { project } = callerOf(cloud, c);
  const servers = [...cloud.servers.values()].filter(
    (server) =>
      server.projectId === project.id &&
      server.serial < marker &&
      hasName(server.name) &&
      !(server.cellDown || server.status === "SOFT_DELETED") &&
      (server.status !== "DELETED" || cloud.settings.showsDeleted) &&
      (query.status === undefined || server.status === query.status.toUpperCase()) &&
      (all?.every((tag) => server.tags.includes(tag)) ?? true) &&
      (any?.some((tag) => server.tags.includes(tag)) ?? true),
  );
  return pageOf(c, servers.reverse(), cloud.settings.pageSize ?? 1000);
}

/** On MySQL, Nova escapes every `|`, so a pattern has no alternatives. */
function nameFilter({ settings }: Cloud, source = ""): (name: string) => boolean {
  if (settings.nameFilter === "substring") return (name) => name.toLowerCase().includes(source.toLowerCase());
  try {
    const pattern = new RegExp(source.replaceAll("|", "\\|"), "i");
    return (name) => pattern.test(name);
  } catch {
    throw fault(400, `Invalid input for query parameters name. Value: ${source}. '${source}' is not a 'regex'`);
  }
}

function markerSerial(cloud: Cloud, id: string): number {
  return (
    cloud.servers.get(id)?.serial ?? cloud.deletedServers.get(id) ?? refuse(fault(400, `marker [${id}] not found`))
  );
}

function addMetadata(app: Hono<Versioned>, cloud: Cloud): void {
  app.on(["POST", "PUT"], "/servers/:id/metadata", async (c) => {
    const { metadata } = await bodyOf(c, Metadata, schemaFault);
    const server = serverOf(cloud, c);
    requireStatus(server, "update metadata", "ACTIVE", "SHUTOFF");
    server.metadata = { ...(c.req.method === "POST" && server.metadata), ...metadata };
    return c.json({ metadata: server.metadata });
  });
  app.delete("/servers/:id/metadata/:key", (c) => {
    const server = serverOf(cloud, c);
    requireStatus(server, "delete metadata", "ACTIVE", "SHUTOFF");
    if (!(c.req.param("key") in server.metadata)) throw fault(404, "Metadata item was not found");
    delete server.metadata[c.req.param("key")];
    return c.body(null, 204);
  });
}

function addVolumeAttachments(app: Hono<Versioned>, cloud: Cloud): void {
  function diskOf(server: Server, volumeId: string): Server["disks"][number] {
    const disk = server.disks.find((candidate) => candidate.volumeId === volumeId);
    return disk ?? refuse(fault(404, `Instance ${server.id} is not attached to volume ${volumeId}`));
  }

  app.post("/servers/:id/os-volume_attachments", async (c) => {
    const { volumeId, delete_on_termination = false } = (await bodyOf(c, Attachment, schemaFault)).volumeAttachment;
    const server = serverOf(cloud, c);
    requireStatus(server, "attach_volume", "ACTIVE", "SHUTOFF");
    reserve(cloud, volumeId, server.id);
    attachVolume(cloud, volumeOf(cloud, volumeId), server.id);
    server.disks.push({ volumeId, deleteOnTermination: delete_on_termination, device: "/dev/sdb" });
    return c.json({ volumeAttachment: { id: volumeId, volumeId, serverId: server.id, device: "/dev/sdb" } });
  });
  app.put("/servers/:id/os-volume_attachments/:volume", async (c) => {
    const { delete_on_termination } = (await bodyOf(c, Attachment, schemaFault)).volumeAttachment;
    if (c.get("version") < 85)
      throw fault(400, "Additional properties are not allowed ('delete_on_termination' was unexpected)");
    const disk = diskOf(serverOf(cloud, c), c.req.param("volume"));
    disk.deleteOnTermination = delete_on_termination ?? disk.deleteOnTermination;
    return c.body(null, 202);
  });
  app.delete("/servers/:id/os-volume_attachments/:volume", (c) => {
    const server = serverOf(cloud, c);
    const disk = diskOf(server, c.req.param("volume"));
    if (disk.device === "/dev/sda") throw fault(400, "Cannot detach a root device volume");
    requireStatus(server, "detach_volume", "ACTIVE", "SHUTOFF", "SOFT_DELETED");
    server.disks = server.disks.filter((other) => other !== disk);
    detachVolume(cloud, volumeOf(cloud, c.req.param("volume")));
    return c.body(null, 202);
  });
}
