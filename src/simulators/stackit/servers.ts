/** The life of a server, with its boot volume and NIC. */
import { randomUUID } from "node:crypto";
import { SECOND } from "../../support/clock.js";
import * as catalog from "./catalog.js";
import { ApiError, type Cloud, found, type Nic, type Server, type Volume } from "./model.js";
import { requireQuota } from "./quota.js";
import type { CreateServerBody } from "./requests.js";

const SCHEDULE_MS = SECOND;
const BOOT_MS = 2 * SECOND;
const DELETE_MS = SECOND;
const VOLUME_DELETE_MS = SECOND;

export function createServer(cloud: Cloud, projectId: string, body: CreateServerBody): Server {
  const { name, machineType, imageId, keypairName, labels, metadata, userData, bootVolume } = body;
  const { nics, volumes } = admit(cloud, body);
  const server: Server = {
    id: randomUUID(),
    status: "CREATING",
    createdAt: new Date(cloud.timeline.now()).toISOString(),
    availabilityZone: body.availabilityZone ?? `${catalog.REGION}-m`,
    bootVolume: bootVolume && {
      deleteOnTermination: bootVolume.deleteOnTermination,
      ...(bootVolume.source?.type === "volume" && { id: bootVolume.source.id }),
    },
    ...{ projectId, name, machineType, imageId, keypairName, labels, metadata, userData },
  };
  cloud.servers.set(server.id, server);
  for (const nic of nics) nic.device = server.id;
  for (const volume of volumes) attach(volume, server);

  const outcome = cloud.builds;
  if (outcome === "stall") return server;
  cloud.timeline.after(SCHEDULE_MS, () => {
    if (server.status !== "CREATING") return;
    // A server that found no host gets neither volume nor NIC.
    if (outcome !== "succeed") Object.assign(server, { status: "ERROR", errorMessage: outcome.error });
    else equip(cloud, server, body);
  });
  return server;
}

/** Refuses what the API refuses at once. Returns the existing NICs and volumes that the request names. */
function admit(cloud: Cloud, body: CreateServerBody): { nics: Nic[]; volumes: Volume[] } {
  const { networking, bootVolume, availabilityZone, keypairName, affinityGroup } = body;
  const { source, size = 0, performanceClass } = bootVolume ?? {};
  const type = catalog.MACHINE_TYPES.find(({ name }) => name === body.machineType);
  if (!type) throw new ApiError(400, "machine type is not valid");
  if (availabilityZone && !catalog.ZONES.includes(availabilityZone)) {
    throw new ApiError(400, "availability zone is not valid");
  }
  if (performanceClass && !catalog.PERFORMANCE_CLASSES.some(({ name }) => name === performanceClass)) {
    throw new ApiError(400, "performance class is not valid");
  }
  const fromVolume = source?.type === "volume";
  const newVolume = bootVolume && !fromVolume;
  if (newVolume && size < catalog.IMAGE.minDiskSize)
    throw new ApiError(400, "boot device size is not valid or missing");

  const { id: groupID, name: groupName } = catalog.SECURITY_GROUP;
  const known = {
    image: fromVolume || (source?.id ?? body.imageId) === catalog.IMAGE.id,
    network: !("networkId" in networking) || networking.networkId === catalog.NETWORK.id,
    keypair: !keypairName || keypairName === catalog.KEYPAIR.name,
    "affinity group": !affinityGroup || affinityGroup === catalog.AFFINITY_GROUP.id,
    "security group": body.securityGroups.every((group) => group === groupID || group === groupName),
  };
  for (const [kind, exists] of Object.entries(known)) if (!exists) throw new ApiError(404, `${kind} not found`);

  const nics = ("nicIds" in networking ? networking.nicIds : []).map((id) => found(cloud.nics.get(id), "nic"));
  const volumeIDs = [...(fromVolume ? [source.id] : []), ...body.volumes];
  const volumes = volumeIDs.map((id) => found(cloud.volumes.get(id), "volume"));
  if (nics.some(({ device }) => device)) throw new ApiError(400, "nic is in use");
  if (volumes.some(({ status }) => status !== "AVAILABLE")) throw new ApiError(400, "volume is not available");

  const disk = newVolume ? { volumes: 1, gigabytes: size } : { volumes: 0, gigabytes: 0 };
  requireQuota(cloud, { vcpu: type.vcpus, ram: type.ram, nics: nics.length > 0 ? 0 : 1, ...disk });
  return { nics, volumes };
}

function equip(cloud: Cloud, server: Server, { networking, bootVolume }: CreateServerBody): void {
  if ("networkId" in networking) cloud.builtInNics.add(Object.assign(addNic(cloud), { device: server.id }).id);
  if (server.bootVolume && !server.bootVolume.id) {
    server.bootVolume.id = attach(addVolume(cloud, server.name, bootVolume?.size, server.projectId), server).id;
  }
  cloud.timeline.after(BOOT_MS, () => {
    if (server.status === "CREATING")
      Object.assign(server, { status: "ACTIVE", launchedAt: new Date(cloud.timeline.now()).toISOString() });
  });
}

export function deleteServer(cloud: Cloud, server: Server): void {
  if (server.status === "DELETING") return;
  server.status = "DELETING";
  cloud.timeline.after(DELETE_MS, () => {
    cloud.servers.delete(server.id);
    for (const nic of nicsOf(cloud, server)) {
      nic.device = undefined;
      if (cloud.builtInNics.delete(nic.id)) cloud.nics.delete(nic.id);
    }
    for (const volume of volumesOf(cloud, server)) {
      Object.assign(volume, { serverId: undefined, status: "AVAILABLE" });
      if (attachmentOf(server, volume).deleteOnTermination && !["forgotten", "refused"].includes(cloud.bootVolumeFate))
        deleteVolume(cloud, volume);
    }
  });
}

export function deleteVolume(cloud: Cloud, volume: Volume): void {
  if (volume.serverId) throw new ApiError(409, "Conflict");
  if (cloud.bootVolumeFate === "refused" || volume.status.endsWith("DELETING"))
    throw new ApiError(400, "volume status must be available or error, and it must not have snapshots");
  volume.status = "DELETING";
  if (cloud.bootVolumeFate === "endless") return;
  cloud.timeline.after(VOLUME_DELETE_MS, () => {
    if (cloud.bootVolumeFate === "stuck") volume.status = "ERROR_DELETING";
    else cloud.volumes.delete(volume.id);
  });
}

export function addNic(cloud: Cloud): Nic {
  const number = (cloud.addressesGiven++ % 65_000) + 10;
  const bytes = [number >> 8, number & 255];
  const mac = `fa:16:3e:00:${bytes.map((byte) => byte.toString(16).padStart(2, "0")).join(":")}`;
  const nic = { id: randomUUID(), networkId: catalog.NETWORK.id, ipv4: `10.250.${bytes.join(".")}`, mac };
  cloud.nics.set(nic.id, nic);
  return nic;
}

export function addVolume(cloud: Cloud, name: string, size = 20, projectId = catalog.PROJECT_ID): Volume {
  const volume = {
    id: randomUUID(),
    projectId,
    name,
    size,
    createdAt: new Date(cloud.timeline.now()).toISOString(),
    labels: {},
    availabilityZone: `${catalog.REGION}-1`,
    status: "AVAILABLE",
  };
  cloud.volumes.set(volume.id, volume);
  return volume;
}

export function attach(volume: Volume, server: Pick<Server, "id">): Volume {
  return Object.assign(volume, { serverId: server.id, status: "ATTACHED" });
}

export function nicsOf({ nics }: Cloud, server: Server): Nic[] {
  return [...nics.values()].filter(({ device }) => device === server.id);
}

/** Returns the object that holds the volume's `deleteOnTermination` setting. */
export function attachmentOf({ bootVolume }: Server, volume: Volume): { deleteOnTermination?: boolean } {
  return volume.id === bootVolume?.id ? bootVolume : volume;
}

export function volumesOf({ volumes }: Cloud, server: Server): Volume[] {
  return [...volumes.values()].filter(({ serverId }) => serverId === server.id);
}
