/** Finds what belongs to a cluster and to a Machine. Nothing else may be listed, changed or deleted. */
import {
  type ClassContext,
  invalidField,
  leftAlone,
  type MachineContext,
  type Part,
  path,
  usageIn,
} from "mcm-driver/kit";
import { type Api, type Disk, disk, type Resource, SCOPE, type Server, server, unlessGone } from "./api.js";

export type ClassCall = ClassContext<Api, { cluster: string }>;
export type MachineCall = MachineContext<Api, { cluster: string }>;

/** Users' clouds and Machines store the tags and the provider ID, so their forms can never change. */
export function tagsFor({ basics, machine }: MachineCall): Record<string, string> {
  return { cluster: basics.cluster, namespace: basics.namespace, machine: machine.name };
}

export function providerIDOf({ id }: Server): string {
  return `toycloud:///${id}`;
}

/** A made-up ID for the disks of a Machine name that has no server, so that MCM's orphan collector can delete them. */
export function leftoverIDOf(name: string): string {
  return `toycloud:///leftover/${name}`;
}

/** A copy, or a resource that somebody has renamed to keep it, has our tags under another name, and is not ours. */
function isOurs({ basics }: ClassCall, { name, tags }: Resource): boolean {
  return tags.cluster === basics.cluster && tags.namespace === basics.namespace && tags.machine === name;
}

/** The cluster's servers: all of them, or those of one Machine name. */
export async function ourServers(call: ClassCall, name?: string): Promise<Server[]> {
  const all = await call.connection.send(call.signal, "GET", "/servers", server.array());
  return all.filter((one) => isOurs(call, one) && one.name === (name ?? one.name));
}

export async function ourDisks(call: ClassCall, name?: string): Promise<Disk[]> {
  const all = await call.connection.send(call.signal, "GET", "/disks", disk.array());
  return all.filter((one) => isOurs(call, one) && one.name === (name ?? one.name));
}

/** The server that the Machine's provider ID names, or without an ID, those of the Machine's name. */
export async function serversOf(call: MachineCall): Promise<Server[]> {
  const { name, providerID } = call.machine;
  if (!providerID) return ourServers(call, name);
  const id = /^toycloud:\/\/\/([0-9a-f-]{36})$/.exec(providerID)?.[1];
  if (!id) throw invalidField(["machine", "providerID"], "must have the form toycloud:///SERVER-ID");
  const found = await call.connection.send(call.signal, "GET", path`/servers/${id}`, server).catch(unlessGone);
  if (!found) return [];
  if (!isOurs(call, found) || found.name !== name) throw leftAlone(`server ${id}`, name, "its name or tags differ");
  return [found];
}

/** A part is a resource as the driver sees it. `uses` tells the driver which shortage its removal would end. */
export function serverPart({ id, name, state }: Server): Part {
  return { kind: "server", id, name, state, uses: usageIn(SCOPE, { hosts: 1 }) };
}

export function diskPart({ id, name, sizeGiB, used }: Disk): Part {
  return { kind: "disk", id, name, uses: usageIn(SCOPE, { volumes: 1, storage: sizeGiB }), unused: !used };
}
