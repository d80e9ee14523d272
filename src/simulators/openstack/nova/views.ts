import type { Context } from "hono";
import { IMAGE_BYTES } from "../glance.js";
import type { Cloud, Flavor, Image, Port, Server } from "../model.js";
import { isoMicroseconds, isoSeconds, linksTo, originOf, type Versioned } from "../wire.js";

export const VM_STATES: Record<Server["status"], string> = {
  BUILD: "building",
  ACTIVE: "active",
  SHUTOFF: "stopped",
  ERROR: "error",
  SOFT_DELETED: "soft-delete",
  DELETED: "deleted",
};

export function flavorView({ id, name, vcpus, ram, disk }: Flavor): object {
  return {
    id,
    name,
    vcpus,
    ram,
    disk,
    swap: "",
    "OS-FLV-DISABLED:disabled": false,
    "os-flavor-access:is_public": true,
  };
}

/** The image proxy's names for Glance's states. */
const IMAGE_STATES: Record<string, string> = { active: "ACTIVE", queued: "SAVING", saving: "SAVING", killed: "ERROR" };

export function imageView({ id, name, status, min_disk }: Image): object {
  const sizes = { minDisk: min_disk, minRam: 0, "OS-EXT-IMG-SIZE:size": IMAGE_BYTES };
  return { id, name, status: IMAGE_STATES[status] ?? "UNKNOWN", metadata: {}, ...sizes };
}

/** Nova's list reads faults from one database, and so misses those of unscheduled servers, which are in another. */
export function serverView(cloud: Cloud, server: Server, c: Context<Versioned>, place: "list" | "item"): object {
  const version = c.get("version");
  const links = (path: string): object[] => linksTo(`${originOf(c)}/compute`, "v2.1", path);
  const { id, name, status, flavor, fault } = server;
  const ports = server.nics
    .flatMap(({ portId = "" }) => cloud.ports.get(portId) ?? [])
    .filter((port) => port.device_id === id);
  const groupIds = new Set(ports.flatMap((port) => port.security_groups));
  const created = isoSeconds(server.createdAt);
  const { vcpus, ram, disk } = flavor;
  return {
    id,
    name,
    status,
    tenant_id: server.projectId,
    user_id: cloud.users[0]?.id,
    links: links(`servers/${id}`),
    metadata: server.metadata,
    hostId: server.onHost ? "5f1d0c7a".repeat(7) : "",
    image: server.imageId && { id: server.imageId, links: links(`images/${server.imageId}`).slice(1) },
    flavor:
      version >= 47
        ? { vcpus, ram, disk, original_name: flavor.name }
        : { id: flavor.id, links: links(`flavors/${flavor.id}`).slice(1) },
    created,
    updated: created,
    addresses: addressesOf(cloud, ports),
    accessIPv4: "",
    accessIPv6: "",
    key_name: server.keyName,
    config_drive: server.configDrive ? "True" : "",
    "OS-DCF:diskConfig": "MANUAL",
    "OS-SRV-USG:launched_at": server.launched ? isoMicroseconds(server.createdAt) : null,
    "OS-SRV-USG:terminated_at": null,
    "OS-EXT-AZ:availability_zone": server.zone,
    "OS-EXT-STS:task_state": server.task,
    "OS-EXT-STS:vm_state": VM_STATES[status],
    "OS-EXT-STS:power_state": status === "ACTIVE" ? 1 : Number(server.launched) * 4,
    "os-extended-volumes:volumes_attached": server.disks
      .filter(({ volumeId }) => volumeId)
      .map((held) => ({ id: held.volumeId, ...(version >= 3 && { delete_on_termination: held.deleteOnTermination }) })),
    ...(groupIds.size > 0 && {
      security_groups: cloud.securityGroups
        .filter((group) => groupIds.has(group.id))
        .map((group) => ({ name: group.name })),
    }),
    ...(fault && (place === "item" || server.onHost) && { fault }),
    ...(version >= 9 && { locked: server.locked }),
    ...(version >= 26 && { tags: server.tags }),
    ...(version >= 71 && place === "item" && { server_groups: server.groupId ? [server.groupId] : [] }),
  };
}

function addressesOf(cloud: Cloud, ports: Port[]): Record<string, object[]> {
  const addresses: Record<string, object[]> = {};
  for (const { network_id, fixed_ips, mac_address } of ports) {
    const label = cloud.networks.find(({ id }) => id === network_id)?.name ?? network_id;
    // Nova lists addresses in another order than Neutron: a real OpenStack (the lab) shows IPv6 first.
    const entries = fixed_ips.toReversed().map(({ ip_address: addr }) => ({
      version: addr.includes(":") ? 6 : 4,
      addr,
      "OS-EXT-IPS:type": "fixed",
      "OS-EXT-IPS-MAC:mac_addr": mac_address,
    }));
    addresses[label] = [...(addresses[label] ?? []), ...entries];
  }
  return addresses;
}
