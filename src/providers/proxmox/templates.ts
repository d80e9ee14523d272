import type { Fault, FieldPath } from "../../kit/index.js";
import { didYouMean } from "../../support/nearest.js";
import { GIB } from "../../support/units.js";
import { type Drive, freeScsiSlots, rootDiskOf } from "./api/config.js";
import { type Cluster, type Config, type Guest, isOffline, type VmAddress } from "./api/types.js";
import { readConfigs } from "./configs.js";
import type { ClassContext } from "./context.js";
import type { Spec } from "./spec.js";

export interface Template extends VmAddress {
  config: Config;
  root: Drive;
}

export interface Templates {
  /** Lowest VMID first, and one for each node at most. */
  templates: Template[];
  faults: Fault[];
  /** Why a template is temporarily unreadable. */
  outages: string[];
}

/** The templates that the class selects. With local storage, each node needs its own. */
export async function findTemplates(context: ClassContext, spec: Spec, cluster: Cluster): Promise<Templates> {
  const found: Templates = { templates: [], faults: [], outages: [] };
  const fault = (message: string, ...path: FieldPath): unknown =>
    found.faults.push({ path: ["providerSpec", ...path], message });

  const guests = [...cluster.guests.values()].filter(({ type }) => type === "qemu").sort((a, b) => a.vmid - b.vmid);
  const matches = guests.filter((guest) => isSelected(spec.template, guest));
  if (matches.length === 0) fault(noMatch(spec.template, guests, cluster), "template", ...Object.keys(spec.template));

  const configs = await readConfigs(
    context,
    matches.filter((guest) => !isOffline(cluster, guest.node)),
  );
  for (const guest of matches) {
    const { node, vmid } = guest;
    const config = configs.get(vmid);
    const root = config && rootDiskOf(config, spec.rootDisk?.device);
    const twin = found.templates.find((other) => other.node === node);
    if (!config)
      found.outages.push(
        `template ${vmid} is on node ${node}, which ${isOffline(cluster, node) ? "is offline" : "does not answer"}`,
      );
    else if (!config.digest) found.outages.push(`template ${vmid} has just left node ${node}`);
    else if (config.template !== "1") fault(`VM ${vmid} is not a template`, "template");
    else if (twin) fault(`both ${twin.vmid} and ${vmid} on node ${node} match`, "template");
    else if (!root) fault(`template ${vmid} has no disk ${spec.rootDisk?.device ?? "at all"}`, "rootDisk", "device");
    else found.templates.push({ node, vmid, config, root });

    if (root && spec.rootDisk && spec.rootDisk.sizeGiB * GIB < root.bytes) {
      fault(`must be at least ${Math.ceil(root.bytes / GIB)}, the size in template ${vmid}`, "rootDisk", "sizeGiB");
    }
    if (root && freeScsiSlots(config).length <= (spec.dataDisks?.length ?? 0)) {
      fault(`template ${vmid} has too few free SCSI slots for the data disks and the user data`, "template");
    }
    const express = spec.pciDevices?.findIndex(({ pcie }) => pcie) ?? -1;
    if (root && express >= 0 && !config.machine?.includes("q35")) {
      fault(`needs the machine type q35, which template ${vmid} does not have`, "pciDevices", express, "pcie");
    }
  }
  return found;
}

function isSelected({ id, name, tags }: Spec["template"], guest: Guest): boolean {
  if (tags) return guest.template && tags.every((tag) => guest.tags.includes(tag.toLowerCase()));
  return name === undefined ? guest.vmid === id : guest.template && guest.name === name;
}

function noMatch({ id, name, tags }: Spec["template"], guests: Guest[], cluster: Cluster): string {
  if (id !== undefined) return `the cluster has no VM ${id}`;
  const names = guests.flatMap((guest) => (guest.template && guest.name) || []);
  const wanted = name === undefined ? `with the tags ${tags?.join(", ")}` : `named ${name}${didYouMean(name, names)}`;
  // Five minutes after a node fails, the cluster's list no longer shows its guests' names, or which are templates.
  const unseen = guests.some((guest) => !guest.name && isOffline(cluster, guest.node));
  return `the cluster has no template ${wanted}${unseen ? ", unless it is on a node that is offline" : ""}`;
}
