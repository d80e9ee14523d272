/** What proves that a resource is this cluster's, and the provider IDs under which it is known. Both are stored. */
import * as z from "zod";
import { invalidField, type Machine, outsidePlace } from "../../kit/index.js";
import { isInNamespace } from "../shared/namespace-mark.js";
import type { Volume } from "./api/cinder.js";
import type { Port } from "./api/neutron.js";
import type { Server } from "./api/nova.js";

const CLUSTER = "kubernetes.io-cluster-";
const ROLE = "kubernetes.io-role-";
const NAMESPACE_KEY = "mcm-driver.namespace";
const MACHINE_KEY = "mcm-driver.machine";
const MAX_DESCRIPTION = 255;
const LEFTOVER_SCHEME = "openstack-leftover";
/** The metadata keys that Cinder's CSI driver and the in-tree plug-in give a volume. */
const PERSISTENT = /^(cinder\.csi\.openstack\.org|kubernetes\.io\/created-for\/)/;

/** Cinder adds it to a volume into which another's backup was restored, together with that volume's metadata. */
const RESTORED_KEY = "src_backup_id";

/** Keys of the class's tags. Their values are never compared. */
interface Keys {
  cluster: string[];
  role: string[];
}

export interface Marks extends Keys {
  /** The class's. What names none, as all of upstream's, is judged by the keys alone. */
  namespace: string;
}

/** What a provider ID points at. Neither field is set when the Machine has no ID yet. */
export interface Target {
  serverID?: string;
  leftover?: boolean;
}

/**
 * Upstream takes any one key that contains each text. A node label can contain it too, and be the same in two clusters,
 * so keys that start with the text are preferred, and a resource must carry every cluster key.
 */
export function keysOf(tags: Record<string, unknown>): Keys {
  const keysWith = (text: string): string[] => {
    const keys = Object.keys(tags).filter((key) => key.includes(text));
    const leading = keys.filter((key) => key.startsWith(text));
    return (leading.length > 0 ? leading : keys).sort();
  };
  const cluster = keysWith(CLUSTER);
  return { cluster, role: keysWith(ROLE).filter((key) => !cluster.includes(key)) };
}

/** In Gardener, the Shoot's technical ID. */
export function clusterNames({ cluster }: Keys): string[] {
  return cluster.map((key) => key.slice(key.indexOf(CLUSTER) + CLUSTER.length));
}

export function keyFaults(tags: Record<string, unknown>): string[] {
  const { cluster, role } = keysOf(tags);
  return [
    cluster.length === 0 && `needs a key that contains "${CLUSTER}"`,
    role.length === 0 && `needs a key that contains "${ROLE}"`,
  ].filter((message) => message !== false);
}

export function descriptionFaults(marks: Marks): string[] {
  const room = MAX_DESCRIPTION - (portDescription(marks).length - keyList(marks).length);
  return keyList(marks).length > room ? [`the cluster and role keys must fit ${room} characters together`] : [];
}

/** What a server or volume gets beside the class's tags. The name tells it from a copy, and shows a renaming. */
export function ownMetadata({ namespace }: Marks, machine: string): Record<string, string> {
  return { [NAMESPACE_KEY]: namespace, [MACHINE_KEY]: machine };
}

export function portTags({ cluster, role }: Keys): string[] {
  return [...cluster, ...role];
}

/** Neutron drops the tags of a create request, so a port is born with its marks in the description. */
export function portDescription(marks: Marks): string {
  return `${keyList(marks)},${NAMESPACE_KEY}=${marks.namespace}`;
}

/** For a filter: the description with the namespace, and without it as in format version 1. */
export function portDescriptions(marks: Marks): string[] {
  return [portDescription(marks), keyList(marks)];
}

/** Cinder's `metadata` filter for the cluster's volumes. It has no filter by key alone. */
export function volumeFilter({ cluster, tags }: Marks & { tags: Record<string, unknown> }): string {
  return JSON.stringify(Object.fromEntries(cluster.map((key) => [key, String(tags[key] ?? "")])));
}

export function ownsServer(marks: Marks, server: Server): boolean {
  return whyForeign(marks, server) === undefined;
}

/** Judges the marks alone. A server that was read by its ID can also be another project's. */
export function whyForeign(marks: Marks, server: Server): string | undefined {
  const { name, metadata } = server;
  if (!carries(marks, Object.keys(metadata))) return "it lacks the cluster or role key";
  if (!isInNamespace(metadata[NAMESPACE_KEY], marks.namespace))
    return `its metadata ${NAMESPACE_KEY} is "${metadata[NAMESPACE_KEY]}"`;
  return isRenamed(server) ? `it is named "${name}", and was made as "${metadata[MACHINE_KEY]}"` : undefined;
}

export function hasMachineMark({ metadata }: Server | Volume): boolean {
  return MACHINE_KEY in metadata;
}

/** A volume that Kubernetes provisioned is persistent, and a copy is its maker's, whatever metadata they were given. */
export function isClusterVolume(marks: Marks, { metadata, source_volid, snapshot_id }: Volume): boolean {
  const keys = Object.keys(metadata);
  if (source_volid || snapshot_id || keys.some((key) => key === RESTORED_KEY || PERSISTENT.test(key))) return false;
  return carries(marks, keys) && isInNamespace(metadata[NAMESPACE_KEY], marks.namespace);
}

/** One that somebody has renamed belongs to no Machine, not even to one of its new name. */
export function ownsVolume(marks: Marks, volume: Volume): boolean {
  return isClusterVolume(marks, volume) && !isRenamed(volume);
}

export function isOwnVolume({ basics, machine }: { basics: Marks; machine: Machine }, volume: Volume): boolean {
  return volume.name === machine.name && ownsVolume(basics, volume);
}

export function ownsPort(marks: Marks, port: Port): boolean {
  const entries = port.description.split(",");
  const namespace = entries.find((entry) => entry.startsWith(`${NAMESPACE_KEY}=`))?.slice(NAMESPACE_KEY.length + 1);
  return (carries(marks, port.tags) || carries(marks, entries)) && isInNamespace(namespace, marks.namespace);
}

/** The driver made it, and no server has it. Upstream's ports have only tags. */
export function isUnusedPort(marks: Marks, port: Port): boolean {
  return ownsPort(marks, port) && carries(marks, port.description.split(",")) && !port.device_id;
}

/** Upstream leaves such a port when it dies between creating and tagging it. */
export function isBare({ tags, description }: Port): boolean {
  return tags.length === 0 && description === "";
}

export function serverProviderID(region: string, serverID: string): string {
  return `openstack:///${region}/${serverID}`;
}

/** Stands for the ports and volumes of that name which no server uses. It is never stored on a Machine. */
export function leftoverProviderID(region: string, name: string): string {
  return `${LEFTOVER_SCHEME}:///${region}/${encodeURIComponent(name)}`;
}

export function targetOf({ machine, basics }: { machine: Machine; basics: { region: string } }): Target {
  const { name, providerID } = machine;
  if (providerID === "") return {};
  const [, scheme, path = "", last = ""] = /^([a-z-]+):\/\/(.*)\/([^/]+)$/.exec(providerID) ?? [];
  const leftover = scheme === LEFTOVER_SCHEME && last === encodeURIComponent(name);
  if (!leftover && !(scheme === "openstack" && z.guid().safeParse(last).success)) {
    const message = "must be openstack:///<region>/<server ID>, or the ID that a list gives for this name";
    throw invalidField(["machine", "providerID"], message);
  }
  const { region } = basics;
  if ((path.replace(/^\//, "") || region) !== region) throw outsidePlace(providerID, `the class's region, ${region}`);
  return leftover ? { leftover } : { serverID: last };
}

function keyList(keys: Keys): string {
  return portTags(keys).join(",");
}

function isRenamed({ name, metadata }: Server | Volume): boolean {
  return (metadata[MACHINE_KEY] ?? name) !== name;
}

function carries({ cluster, role }: Marks, keys: readonly string[]): boolean {
  return cluster.every((key) => keys.includes(key)) && role.some((key) => keys.includes(key));
}
