/** What happens to a server after the 202: scheduling, networking, volumes, spawn. */
import { attachVolume, createVolume, VOLUME_CREATE_MS } from "../cinder/volumes.js";
import type { Cloud, Nic, Server } from "../model.js";
import { createPort, revisePort } from "../neutron/ports.js";
import { Refusal } from "../refusal.js";
import { isoSeconds } from "../wire.js";
import { finishDelete, releaseDisks, releasePorts, unbindPort } from "./delete.js";

const SCHEDULE_MS = 300;
const STEP_MS = 200;
const SPAWN_MS = 800;

class BuildFailure extends Error {}

export function build(cloud: Cloud, server: Server): void {
  /** Once a server is on a host, a delete waits for the build to end. */
  function step(afterMs: number, task: string | null, work: () => void): void {
    cloud.timeline.after(afterMs, () => {
      if (!cloud.servers.has(server.id)) return;
      const deleting = server.task === "deleting";
      if (!deleting) server.task = task;
      try {
        work();
      } catch (error) {
        if (!(error instanceof BuildFailure)) throw error;
        fail(cloud, server, error.message);
      }
      if (deleting && server.status !== "BUILD") finishDelete(cloud, server);
    });
  }

  function schedule(): void {
    findHost(cloud, server);
    step(STEP_MS, "block_device_mapping", prepare);
  }

  function prepare(): void {
    for (const nic of server.nics) plug(cloud, server, nic);
    const waitMs = makeVolumes(cloud, server) ? VOLUME_CREATE_MS + cloud.settings.delayMs.volume : 0;
    step(STEP_MS + waitMs, "spawning", attach);
  }

  function attach(): void {
    attachVolumes(cloud, server);
    step(SPAWN_MS + cloud.settings.delayMs.spawn, null, spawn);
  }

  function spawn(): void {
    if (cloud.settings.failing.has("spawn")) {
      const reason = `Exhausted all hosts available for retrying build failures for instance ${server.id}.`;
      throw new BuildFailure(`Exceeded maximum number of retries. ${reason}`);
    }
    Object.assign(server, { status: "ACTIVE", task: null, launched: true });
    for (const { volumeId = "" } of server.disks) Object.assign(cloud.volumes.get(volumeId) ?? {}, { booted: true });
  }

  step(SCHEDULE_MS, "networking", schedule);
}

function aborted(server: Server, reason: string): BuildFailure {
  return new BuildFailure(`Build of instance ${server.id} aborted: ${reason}`);
}

/** There is one host, so a hard anti-affinity group has room for one member. */
function findHost(cloud: Cloud, server: Server): void {
  if (cloud.settings.full || !server.flavor.schedulable) throw new BuildFailure("No valid host was found. ");
  const apart = cloud.serverGroups.some(({ id, policy }) => id === server.groupId && policy === "anti-affinity");
  if (apart && [...cloud.servers.values()].some(({ groupId, onHost }) => onHost && groupId === server.groupId)) {
    throw new BuildFailure("No valid host was found. There are not enough hosts available.");
  }
  server.onHost = true;
}

function plug(cloud: Cloud, server: Server, nic: Nic): void {
  nic.portId ??= makePort(cloud, server, nic.networkId);
  const port = cloud.ports.get(nic.portId);
  if (!port || port.device_id) {
    // If two servers race for a port, the loser's cleanup unbinds the port from the winner.
    if (port) unbindPort(cloud, port);
    throw aborted(server, "Failed to allocate the network(s), not rescheduling.");
  }
  revisePort(cloud, port, { status: "ACTIVE", device_id: server.id, device_owner: `compute:${server.zone}` });
}

function makePort(cloud: Cloud, server: Server, network_id: string): string {
  const groups = server.securityGroupIds.length > 0 && { security_groups: server.securityGroupIds };
  try {
    return createPort(cloud, server.projectId, { network_id, ...groups }).id;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const full = error.message.startsWith("No more IP addresses");
    const detail = full ? ` with error No fixed IP addresses available for network: ${network_id}` : "";
    throw aborted(server, `Failed to allocate the network(s)${detail}, not rescheduling.`);
  }
}

/** Creates the volumes that the server's request asked for. Returns whether there were any. */
function makeVolumes(cloud: Cloud, server: Server): boolean {
  try {
    for (const disk of server.disks) {
      if (disk.order) disk.volumeId = createVolume(cloud, server.projectId, { ...disk.order, description: "" }).id;
    }
  } catch (error) {
    throw error instanceof Refusal ? aborted(server, error.message) : error;
  }
  return server.disks.some(({ order }) => order);
}

function attachVolumes(cloud: Cloud, server: Server): void {
  for (const { volumeId = "", order } of server.disks) {
    const volume = cloud.volumes.get(volumeId);
    if (order && volume?.status !== "available") {
      const waited = "did not finish being created even after we waited 2 seconds or 3 attempts";
      throw aborted(server, `Volume ${volumeId} ${waited}. And its status is ${volume?.status}.`);
    }
    if (!volume || (!order && volume.attachment?.serverId !== server.id)) {
      throw aborted(server, "Failure prepping block device.");
    }
    attachVolume(cloud, volume, server.id);
  }
}

/** A server that found no host keeps its volume reserved. One that failed on a host frees its ports and volumes. */
function fail(cloud: Cloud, server: Server, message: string): void {
  const fault = { code: 500, created: isoSeconds(cloud.timeline.now()), message };
  Object.assign(server, { status: "ERROR", task: null, fault });
  if (!server.onHost) return;
  releasePorts(cloud, server);
  releaseDisks(cloud, server);
}
