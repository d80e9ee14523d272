/** Mapped PCI devices, modelled on pve-manager's `Mapping::PCI` and qemu-server's `PCI.pm`. */
import { option } from "./guests.js";
import type { Cluster, Guest } from "./model.js";
import { type Call, Failure, read } from "./wire.js";

export const PCI_KEY = /^hostpci\d+$/;

export function listPciMappings(call: Call): object[] {
  read(call, {});
  return Object.entries(call.cluster.pciMappings)
    .filter(([id]) => ["Modify", "Use", "Audit"].some((part) => call.may(`/mapping/pci/${id}`, `Mapping.${part}`)))
    .map(([id, devices]) => ({
      id,
      map: devices.map(({ node, path }) => `id=10de:20b5,iommugroup=14,node=${node},path=${path}`),
    }));
}

/** Checks the right to use a PCI or USB device, for each setting that is cloned, set, replaced or deleted. */
export function checkDevice(call: Call, key: string, value: string | undefined): void {
  const kind = /^(hostpci|usb)\d+$/.exec(key)?.[1];
  if (!kind || value === undefined || value === "spice") return;
  const mapping = option(value, "mapping");
  if (!mapping)
    throw new Failure(`only root can set '${key}' config for ${kind === "usb" ? "real" : "non-mapped"} devices`);
  call.require(`/mapping/${kind === "usb" ? "usb" : "pci"}/${mapping}`, "Mapping.Use");
}

/** The devices that a start reserves. Only a running guest holds any. */
export function chooseDevices(cluster: Cluster, { node, config }: Guest): string[] {
  const running = [...cluster.guests.values()].filter((one) => one.node === node && one.startedAt !== undefined);
  const chosen: string[] = [];
  for (const [key, value] of Object.entries(config).filter(([one]) => PCI_KEY.test(one))) {
    const mapping = option(value, "mapping") ?? "";
    const paths = (cluster.pciMappings[mapping] ?? []).flatMap((device) => (device.node === node ? device.path : []));
    if (paths.length === 0) throw new Failure(`PCI device mapping not found for '${mapping}'`);
    if (option(value, "pcie") === "1" && !config.machine?.includes("q35"))
      throw new Failure("q35 machine model is not enabled");
    const holderOf = (path: string): Guest | undefined => running.find(({ devices }) => devices?.includes(path));
    const free = paths.find((path) => !chosen.includes(path) && !holderOf(path));
    const [only = ""] = paths;
    if (free) chosen.push(free);
    else if (paths.length > 1) throw new Failure(`could not find a free device for '${key}'`);
    else throw new Failure(`PCI device '${only}' already in use by VMID '${holderOf(only)?.vmid}'`);
  }
  return chosen;
}
