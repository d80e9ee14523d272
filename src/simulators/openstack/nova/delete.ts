import { deleteVolume, detachVolume, isDeletable } from "../cinder/volumes.js";
import type { Cloud, Port, Server } from "../model.js";
import { deletePort, revisePort } from "../neutron/ports.js";
import { fault } from "../refusal.js";

const SHUTDOWN_MS = 600;
/** How long a GET still shows a server at each of the last stages of its deletion. */
const LINGER_MS = 100;
const MAX_MARKERS = 1000;

export function deleteServer(cloud: Cloud, server: Server, force: boolean): void {
  if (server.locked) throw fault(409, `Instance ${server.id} is locked`);
  if (server.task === "deleting" || server.status === "DELETED") return;
  if (cloud.settings.softDelete && server.launched && !force) {
    server.status = "SOFT_DELETED";
  } else if (server.onHost) {
    server.task = "deleting";
    if (server.status !== "BUILD") cloud.timeline.after(SHUTDOWN_MS, () => finishDelete(cloud, server));
  } else {
    destroy(cloud, server);
    forget(cloud, server);
  }
}

/** For a moment the server keeps its status with its ports unbound. Then it shows as DELETED, and then not at all. */
export function finishDelete(cloud: Cloud, server: Server): void {
  releasePorts(cloud, server);
  cloud.timeline.after(LINGER_MS, () => {
    destroy(cloud, server);
    if (!cloud.settings.showsDeleted) cloud.timeline.after(LINGER_MS, () => forget(cloud, server));
  });
}

function destroy(cloud: Cloud, server: Server): void {
  releaseDisks(cloud, server);
  for (const { volumeId = "", deleteOnTermination } of server.disks) {
    const volume = cloud.volumes.get(volumeId);
    if (volume && deleteOnTermination && isDeletable(volume)) deleteVolume(cloud, volume);
  }
  Object.assign(server, { status: "DELETED", task: null });
}

function forget({ servers, deletedServers }: Cloud, { id, serial }: Server): void {
  servers.delete(id);
  deletedServers.set(id, serial);
  const [oldest = ""] = deletedServers.keys();
  if (deletedServers.size > MAX_MARKERS) deletedServers.delete(oldest);
}

export function unbindPort(cloud: Cloud, port: Port): void {
  revisePort(cloud, port, { status: "DOWN", device_id: "", device_owner: "" });
}

export function releasePorts(cloud: Cloud, server: Server): void {
  for (const { portId = "", madeByNova } of server.nics) {
    const port = cloud.ports.get(portId);
    if (port && madeByNova) deletePort(cloud, port);
    else if (port?.device_id === server.id) unbindPort(cloud, port);
  }
}

/** Nova ignores a detach that fails. */
export function releaseDisks(cloud: Cloud, server: Server): void {
  if (cloud.settings.failing.has("detach")) return;
  for (const { volumeId = "" } of server.disks) {
    const volume = cloud.volumes.get(volumeId);
    if (volume?.attachment?.serverId === server.id) detachVolume(cloud, volume);
  }
}
