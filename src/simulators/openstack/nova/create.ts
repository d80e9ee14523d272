/** What Nova's API checks before it accepts a server. The rest happens later, in build.ts. */
import { randomUUID } from "node:crypto";
import { reserveVolume } from "../cinder/volumes.js";
import { byIdOrName, type Cloud, type Disk, exceeds, type Flavor, type Nic, type Server, sumOf } from "../model.js";
import { fault, refuse } from "../refusal.js";
import { build } from "./build.js";
import type { Mapping, ServerOrder } from "./order.js";

export function usage(cloud: Cloud): Record<"instances" | "cores" | "ram", number> {
  return {
    instances: cloud.servers.size,
    cores: sumOf(cloud.servers, ({ flavor }) => flavor.vcpus),
    ram: sumOf(cloud.servers, ({ flavor }) => flavor.ram),
  };
}

export function membersOf(cloud: Cloud, groupId: string): Server[] {
  return [...cloud.servers.values()].filter((server) => server.groupId === groupId);
}

export function createServer(cloud: Cloud, projectId: string, order: ServerOrder): Server {
  const server = describeServer(cloud, projectId, order);
  checkQuotas(cloud, server);
  for (const { volumeId } of server.disks) if (volumeId) reserve(cloud, volumeId, server.id);
  // Nova checks this after it has reserved the volumes, and leaves them reserved if the check fails.
  const { groupId } = server;
  if (groupId && exceeds(cloud, "server_group_members", () => membersOf(cloud, groupId).length + 1)) {
    throw fault(403, "Quota exceeded, too many servers in group");
  }
  cloud.servers.set(server.id, server);
  build(cloud, server);
  return server;
}

function describeServer(
  cloud: Cloud,
  projectId: string,
  { server: fields, "os:scheduler_hints": hints }: ServerOrder,
): Server {
  const flavor = cloud.flavors.find(({ id }) => id === fields.flavorRef);
  if (!flavor) throw fault(400, `Flavor ${fields.flavorRef} could not be found.`);
  const zone = fields.availability_zone ?? cloud.zones[0] ?? "nova";
  if (!cloud.zones.includes(zone) || cloud.settings.hostsDisabled) {
    throw fault(400, "The requested availability zone is not available");
  }
  const mappings = (fields.block_device_mapping_v2 ?? []).filter((mapping) => mapping.destination_type !== "local");
  checkImage(
    cloud,
    fields.imageRef,
    flavor,
    mappings.some(({ boot_index }) => boot_index === 0),
  );
  if (fields.key_name && !cloud.keyPairs.includes(fields.key_name)) throw fault(400, "Invalid key_name provided.");
  const groupId = hints?.group;
  if (groupId && !cloud.serverGroups.some(({ id }) => id === groupId)) {
    throw fault(400, `Instance group ${groupId} could not be found.`);
  }
  const groups = (fields.security_groups ?? []).map(({ name }) => name);
  return {
    id: randomUUID(),
    serial: ++cloud.serial,
    projectId,
    name: fields.name,
    status: "BUILD",
    task: "scheduling",
    onHost: false,
    launched: false,
    locked: false,
    cellDown: false,
    flavor,
    imageId: fields.imageRef ?? "",
    zone,
    keyName: fields.key_name ?? null,
    configDrive: fields.config_drive ?? false,
    userData: fields.user_data,
    metadata: fields.metadata ?? {},
    tags: fields.tags ?? [],
    // Neutron adds the group `default` by itself, to any port that can have security groups.
    securityGroupIds: groups.join() === "default" ? [] : groups.map((name) => securityGroupId(cloud, name)),
    groupId,
    nics: (fields.networks ?? [{ uuid: onlyNetworkId(cloud) }]).map(({ uuid, port }) => nicFor(cloud, uuid, port)),
    disks: mappings.map((mapping) => diskFor(cloud, mapping)),
    createdAt: cloud.timeline.now(),
  };
}

function checkImage(cloud: Cloud, imageId: string | undefined, flavor: Flavor, volumeBacked: boolean): void {
  const image = cloud.images.find(({ id }) => id === imageId);
  if (imageId && !image) throw fault(400, "Can not find requested image");
  if (image && image.status !== "active") throw fault(400, `Image ${image.id} is not active.`);
  if (volumeBacked) return;
  if (!image) throw fault(400, "Missing imageRef attribute");
  if (flavor.disk === 0) throw fault(403, "Only volume-backed servers are allowed for flavors with zero disk.");
}

function securityGroupId(cloud: Cloud, reference: string): string {
  const [group, twin] = cloud.securityGroups.filter(({ id, name }) => id === reference || name === reference);
  if (twin)
    throw fault(409, `Multiple security_group matches found for name '${reference}', use an ID to be more specific.`);
  return group?.id ?? refuse(fault(400, `Unable to find security_group with name or id '${reference}'`));
}

function onlyNetworkId({ networks: [network, another] }: Cloud): string | undefined {
  if (another) throw fault(409, "Multiple possible networks found, use a Network ID to be more specific.");
  return network?.id;
}

function nicFor(cloud: Cloud, networkId: string | undefined, portId: string | null | undefined): Nic {
  if (portId) {
    const port = cloud.ports.get(portId) ?? refuse(fault(400, `Port id ${portId} could not be found.`));
    if (port.device_id) throw fault(409, `Port ${portId} is still in use.`);
    return { networkId: port.network_id, portId, madeByNova: false };
  }
  const network = cloud.networks.find(({ id }) => id === networkId);
  if (!network) throw fault(400, `Network ${networkId} could not be found.`);
  if (!cloud.subnets.some(({ network_id }) => network_id === networkId)) {
    throw fault(400, `Network ${networkId} requires a subnet in order to boot instances on.`);
  }
  return { networkId: network.id, portId: undefined, madeByNova: true };
}

function diskFor(cloud: Cloud, mapping: Mapping): Disk {
  const { uuid, volume_size: size, volume_type, delete_on_termination: deleteOnTermination = false } = mapping;
  const device = mapping.boot_index === 0 ? "/dev/sda" : "/dev/sdb";
  const invalid = "Block Device Mapping is Invalid:";
  if (mapping.source_type === "volume") {
    const volume = cloud.volumes.get(uuid) ?? refuse(fault(400, `${invalid} failed to get volume ${uuid}.`));
    if (mapping.boot_index === 0 && !volume.bootable) throw fault(400, `Block Device ${uuid} is not bootable.`);
    return { volumeId: uuid, deleteOnTermination, device };
  }
  if (!cloud.images.some(({ id }) => id === uuid)) throw fault(400, `${invalid} failed to get image ${uuid}.`);
  if (!size) throw fault(400, "Images with destination_type 'volume' need to have a non-zero size specified");
  if (volume_type && !byIdOrName(cloud.volumeTypes, volume_type)) {
    throw fault(400, `Volume type ${volume_type} could not be found.`);
  }
  return { volumeId: undefined, deleteOnTermination, device, order: { imageRef: uuid, size, volume_type } };
}

function checkQuotas(cloud: Cloud, { flavor, metadata, nics }: Server): void {
  const { quotas } = cloud.settings;
  if (exceeds(cloud, "metadata_items", () => Object.keys(metadata).length)) {
    throw fault(403, `Maximum number of metadata items exceeds ${quotas.metadata_items}`);
  }
  const newPorts = nics.filter(({ madeByNova }) => madeByNova).length;
  if (newPorts > 0 && exceeds(cloud, "port", () => cloud.ports.size + newPorts)) {
    throw fault(403, "Maximum number of ports exceeded");
  }
  const wanted = { cores: flavor.vcpus, instances: 1, ram: flavor.ram };
  const names = ["cores", "instances", "ram"] as const;
  const over = names.filter((name) => exceeds(cloud, name, () => usage(cloud)[name] + wanted[name]));
  if (over.length === 0) return;
  const of = (figures: typeof wanted): string => over.map((name) => figures[name]).join(", ");
  const which = over.join(", ");
  const figures = `Requested ${of(wanted)}, but already used ${of(usage(cloud))} of ${of(quotas)} ${which}`;
  throw fault(403, `Quota exceeded for ${which}: ${figures}`);
}

export function reserve(cloud: Cloud, volumeId: string, serverId: string): void {
  const volume = cloud.volumes.get(volumeId) ?? refuse(fault(404, `Volume ${volumeId} could not be found.`));
  try {
    reserveVolume(cloud, volume, serverId);
  } catch (error) {
    const origin = `(HTTP 400) (Request-ID: req-${randomUUID()})`;
    throw fault(400, `Invalid volume: Invalid input received: ${(error as Error).message} ${origin}`);
  }
}
