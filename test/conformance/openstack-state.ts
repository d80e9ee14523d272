/** An OpenStack project's servers, ports and volumes, as the conformance suite judges them. */

import type { CloudObject } from "../../src/conformance/harness.js";
import type { Cloud } from "../../src/simulators/openstack/model.js";
import type { Inventory } from "../lab/openstack-api.js";

export function toResources({ servers, ports, volumes }: Inventory, region: string, podCIDRs: string[]): CloudObject[] {
  const isOpenToPods = (serverID: string) =>
    ports.some(
      ({ device_id, allowed_address_pairs: pairs }) =>
        device_id === serverID && podCIDRs.every((cidr) => pairs.some(({ ip_address }) => ip_address === cidr)),
    );

  return [
    ...servers.map(({ id, name, status, metadata, "OS-EXT-STS:task_state": task }) => ({
      kind: "server",
      id,
      machine: name,
      providerID: `openstack:///${region}/${id}`,
      finished: status === "ACTIVE" && task !== "deleting" && isOpenToPods(id),
      state: { status, task, metadata: { ...metadata } },
    })),
    ...ports.map(({ id, name, device_id, description, tags, allowed_address_pairs, security_groups }) => ({
      kind: "port",
      id,
      machine: name,
      usedBy: device_id || undefined,
      state: {
        description,
        tags: tags.toSorted(),
        pairs: allowed_address_pairs.map(({ ip_address }) => ip_address).sort(),
        securityGroups: security_groups.toSorted(),
      },
    })),
    ...volumes.map(({ id, name, status, metadata, attachments }) => ({
      kind: "volume",
      id,
      machine: name,
      usedBy: attachments[0]?.server_id,
      state: { status, metadata: { ...metadata } },
    })),
  ];
}

/** Read from the model, so that looking is no request and meets no injected fault. */
export function simulatedInventory({ servers, ports, volumes }: Cloud): Inventory {
  return {
    servers: [...servers.values()]
      .filter(({ status }) => status !== "DELETED")
      .map(({ id, name, status, task, zone, disks, metadata, keyName, configDrive }) => ({
        id,
        name,
        status,
        metadata,
        key_name: keyName ?? "",
        config_drive: configDrive ? "True" : "",
        "OS-EXT-STS:task_state": task,
        "OS-EXT-AZ:availability_zone": zone,
        "os-extended-volumes:volumes_attached": disks.flatMap(({ volumeId: id }) => (id ? [{ id }] : [])),
      })),
    ports: [...ports.values()],
    volumes: [...volumes.values()].map(({ id, name, status, size, type, zone, metadata, attachment }) => ({
      id,
      name,
      status,
      size,
      metadata,
      volume_type: type,
      availability_zone: zone,
      attachments: attachment?.status === "attached" ? [{ server_id: attachment.serverId }] : [],
    })),
  };
}
