/**
 * Counts free mapped PCI devices. Proxmox notices that none is free only when a VM starts, and no list shows who has
 * them.
 */
import { properties, settingsOf } from "./api/config.js";
import type { Cluster, Config, Guest, Mapping } from "./api/types.js";
import { readConfigs } from "./configs.js";
import type { ClassContext } from "./context.js";
import type { Devices, Site, Sites } from "./site.js";
import type { Spec } from "./spec.js";
import { unlisted } from "./unlisted.js";

/** Returns the mapping's name for each device that a VM of the class gets. */
function mappingsFor({ pciDevices }: Spec, template: Config): string[] {
  const devices = pciDevices ?? settingsOf(template, "hostpci");
  return devices.flatMap(({ mapping }) => mapping ?? []);
}

/**
 * Adds the PCI devices to each site in `found`, and removes the sites that have too few. For a class without devices,
 * it sends no request.
 */
export async function addDevices(context: ClassContext, spec: Spec, cluster: Cluster, found: Sites): Promise<void> {
  const wanted = found.sites.flatMap(({ template }) => mappingsFor(spec, template.config));
  if (wanted.length === 0) return;
  const mappings = await context.connection.pciMappings(context.signal);
  const path = ["providerSpec", spec.pciDevices ? "pciDevices" : "template"];
  const names = mappings.map(({ id }) => id);
  for (const name of new Set(wanted.filter((one) => !names.includes(one)))) {
    found.faults.push(await unlisted(context, "PCI mapping", name, names, path));
  }
  const sites = found.sites.splice(0);
  if (found.faults.length > 0) return;

  const guestsOf = ({ node }: Site): Guest[] =>
    [...cluster.guests.values()].filter((one) => one.node === node.node && one.type === "qemu" && !one.template);
  const fit = sites.filter((site) => {
    const lacking = devicesAt(spec, site, mappings, []).find(({ needed, total }) => total < needed);
    if (!lacking) return true;
    const message = `node ${site.node.node} has ${lacking.total} of the ${lacking.needed} PCI devices ${lacking.mapping} of a VM`;
    found.unfit.push({ path, message });
    return false;
  });
  const configs = await readConfigs(context, fit.flatMap(guestsOf));
  for (const site of fit) {
    const guests = guestsOf(site).map(({ vmid }): [number, Config | undefined] => [vmid, configs.get(vmid)]);
    if (guests.some(([, config]) => !config)) found.outages.push(`node ${site.node.node} does not answer`);
    else found.sites.push({ ...site, devices: devicesAt(spec, site, mappings, guests) });
  }
}

function devicesAt(spec: Spec, site: Site, mappings: Mapping[], guests: [number, Config | undefined][]): Devices[] {
  const wanted = mappingsFor(spec, site.template.config);
  return [...new Set(wanted)].map((mapping) => {
    const entries = mappings.find(({ id }) => id === mapping)?.map.map((entry) => properties(entry)) ?? [];
    const paths = entries.flatMap(({ node, path = "" }) => (node === site.node.node ? path : []));
    const held = guests.map(([vmid, config = {}]): [number, number] => [vmid, countHeld(config, mapping, paths)]);
    const needed = wanted.filter((one) => one === mapping).length;
    return { mapping, needed, total: paths.length, held: new Map(held) };
  });
}

/**
 * Counts a guest's devices of one mapping. That includes devices that root has assigned directly by their PCI address.
 */
function countHeld(config: Config, mapping: string, paths: string[]): number {
  return settingsOf(config, "hostpci").filter(({ mapping: own, "": bare, host = bare }) => {
    return own === mapping || (host !== undefined && paths.some((path) => sharesFunction(path, host)));
  }).length;
}

/**
 * Whether two lists of PCI addresses, such as `0000:01:00.0;0000:01:00.1`, overlap. An address may omit the domain. An
 * address without a function number means all functions of the device.
 */
function sharesFunction(a: string, b: string): boolean {
  const parse = (list: string): string[] => list.split(";").map((one) => one.toLowerCase().replace(/^0000:/, ""));
  return parse(a).some((one) => parse(b).some((other) => one.startsWith(other) || other.startsWith(one)));
}
