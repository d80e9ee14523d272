/** The only place that wires providers and simulators to the rest. Each loads on first use. */
import type { ProviderEntry } from "../kit/module.js";
import { external } from "../providers/external/entry.js";
import { openstack } from "../providers/openstack/entry.js";
import { proxmox } from "../providers/proxmox/entry.js";
import { stackit } from "../providers/stackit/entry.js";
import { vsphere } from "../providers/vsphere/entry.js";
import type { StartSimulator } from "../simulators/shared/simulator.js";

/** `--provider-module` adds to these before any command runs. */
export const providers: ProviderEntry[] = [openstack, proxmox, stackit, vsphere, external];

/** By the provider's name in lower case. */
export const simulators: Readonly<Record<string, () => Promise<StartSimulator>>> = {
  openstack: async () => (await import("../simulators/openstack/simulator.js")).startOpenStackSimulator,
  proxmox: async () => (await import("../simulators/proxmox/simulator.js")).startProxmoxSimulator,
  stackit: async () => (await import("../simulators/stackit/simulator.js")).startStackitSimulator,
};
