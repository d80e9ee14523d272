import type { Fault } from "../../kit/index.js";
import { SECOND } from "../../support/clock.js";
import { didYouMean } from "../../support/nearest.js";
import { ENDED, withSignals } from "../../support/signals.js";
import { GIB } from "../../support/units.js";
import { type Drive, rootDiskOf } from "./api/config.js";
import type { Cluster, Config, Guest, VmAddress } from "./api/types.js";
import type { ClassContext } from "./context.js";
import { unlessUnreachable } from "./errors.js";
import type { Spec } from "./spec.js";

/** How much longer than the quickest node another may take to show its template. */
const PATIENCE_MS = 3 * SECOND;

export interface Template extends VmAddress {
  config: Config;
  root: Drive;
}

export interface Templates {
  /** Lowest VMID first, and one for each node at most. */
  templates: Template[];
  faults: Fault[];
  /** Why a template cannot be read for now. */
  outages: string[];
}

/** The templates that the class selects. With local storage, each node needs its own. */
export async function findTemplates(context: ClassContext, spec: Spec, cluster: Cluster): Promise<Templates> {
  const found: Templates = { templates: [], faults: [], outages: [] };
  const fault = (message: string, ...path: string[]): unknown =>
    found.faults.push({ path: ["providerSpec", ...path], message });
  const isOffline = (guest: Guest): boolean =>
    cluster.nodes.some(({ node, status }) => node === guest.node && status === "offline");

  const guests = [...cluster.guests.values()].filter(({ type }) => type === "qemu").sort((a, b) => a.vmid - b.vmid);
  const matches = guests.filter((guest) => isSelected(spec.template, guest));
  if (matches.length === 0) fault(noMatch(spec.template, guests, isOffline), "template", ...Object.keys(spec.template));

  const configs = await readConfigs(
    context,
    matches.filter((guest) => !isOffline(guest)),
  );
  for (const guest of matches) {
    const { node, vmid } = guest;
    const config = configs.get(vmid);
    const root = config && rootDiskOf(config, spec.rootDisk?.device);
    const twin = found.templates.find((other) => other.node === node);
    if (!config)
      found.outages.push(
        `template ${vmid} is on node ${node}, which ${isOffline(guest) ? "is offline" : "does not answer"}`,
      );
    else if (config.template !== "1") fault(`VM ${vmid} is not a template`, "template");
    else if (twin) fault(`both ${twin.vmid} and ${vmid} on node ${node} match`, "template");
    else if (!root) fault(`template ${vmid} has no disk ${spec.rootDisk?.device ?? "at all"}`, "rootDisk", "device");
    else found.templates.push({ node, vmid, config, root });

    if (root && spec.rootDisk && spec.rootDisk.sizeGiB * GIB < root.bytes) {
      fault(`must be at least ${Math.ceil(root.bytes / GIB)}, the size in template ${vmid}`, "rootDisk", "sizeGiB");
    }
  }
  return found;
}

/** By VMID. It leaves out a node that hangs, which must not hold up creates on the others. */
async function readConfigs({ connection, clock, signal }: ClassContext, guests: Guest[]): Promise<Map<number, Config>> {
  const configs = new Map<number, Config>();
  if (guests.length === 0) return configs;
  await withSignals([signal], async (controller) => {
    const reads = guests.map(async (guest) => {
      const config = await connection.templateConfig(guest, controller.signal).catch(unlessUnreachable);
      if (config) configs.set(guest.vmid, config);
    });
    const patience = Promise.race(reads).then(() => clock.sleep(PATIENCE_MS, controller.signal));
    await Promise.race([Promise.all(reads), patience]).finally(() => controller.abort(ENDED));
  });
  return configs;
}

function isSelected({ id, name, tags }: Spec["template"], guest: Guest): boolean {
  if (tags) return guest.template && tags.every((tag) => guest.tags.includes(tag.toLowerCase()));
  return name === undefined ? guest.vmid === id : guest.template && guest.name === name;
}

function noMatch({ id, name, tags }: Spec["template"], guests: Guest[], isOffline: (guest: Guest) => boolean): string {
  if (id !== undefined) return `the cluster has no VM ${id}`;
  const names = guests.flatMap((guest) => (guest.template && guest.name) || []);
  const wanted = name === undefined ? `with the tags ${tags?.join(", ")}` : `named ${name}${didYouMean(name, names)}`;
  // After five minutes the list no longer says what a dead node's guests are.
  const unseen = guests.some((guest) => !guest.name && isOffline(guest));
  return `the cluster has no template ${wanted}${unseen ? ", unless it is on a node that is offline" : ""}`;
}
