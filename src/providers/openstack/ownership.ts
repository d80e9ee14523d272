/**
 * The ownership marks (metadata, tags and descriptions) that show that a resource belongs to this cluster, and the
 * formats of provider IDs. Both are stored outside the driver, so existing values must stay readable.
 */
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

/**
 * Cinder adds this key when it restores another volume's backup into a volume, and also copies that volume's metadata.
 */
const RESTORED_KEY = "src_backup_id";

/** The keys in the class's tags that name the cluster and the role. Their values are never compared. */
interface Keys {
  cluster: string[];
  role: string[];
}

export interface Marks extends Keys {
  /** The class's namespace. For a resource without a namespace mark, such as upstream's, only the keys are compared. */
  namespace: string;
}

/** What a provider ID points at. Neither field is set when the Machine has no ID yet. */
export interface Target {
  serverID?: string;
  leftover?: boolean;
}

/**
 * Picks the cluster and role keys from the class's tags. Upstream takes any one key that contains the respective text.
 * But a node label can contain that text too, and be the same in two clusters. So this prefers keys that start with the
 * text, and a resource must carry every cluster key.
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

/** Returns the cluster names in the cluster keys. In Gardener, that is the Shoot's technical ID. */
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

/**
 * The metadata that a server or volume gets in addition to the class's tags. With the Machine's name recorded here, a
 * copy or a renamed resource can be recognised, because its own name differs.
 */
export function ownMetadata({ namespace }: Marks, machine: string): Record<string, string> {
  return { [NAMESPACE_KEY]: namespace, [MACHINE_KEY]: machine };
}

export function portTags({ cluster, role }: Keys): string[] {
  return [...cluster, ...role];
}

/** Neutron ignores tags in a create request, so a new port carries its ownership marks in its description. */
export function portDescription(marks: Marks): string {
  return `${keyList(marks)},${NAMESPACE_KEY}=${marks.namespace}`;
}

/** The descriptions to search for: the current one, and the one of format version 1, which has no namespace. */
export function portDescriptions(marks: Marks): string[] {
  return [portDescription(marks), keyList(marks)];
}

/**
 * Cinder's `metadata` filter for the cluster's volumes. It includes the values, as Cinder cannot filter by key alone.
 */
export function volumeFilter({ cluster, tags }: Marks & { tags: Record<string, unknown> }): string {
  return JSON.stringify(Object.fromEntries(cluster.map((key) => [key, String(tags[key] ?? "")])));
}

export function ownsServer(marks: Marks, server: Server): boolean {
  return whyForeign(marks, server) === undefined;
}

/**
 * Returns why the server is not this cluster's, or undefined if it is. This checks only the metadata and the name. For
 * a server that was read by its ID, the caller must also check the project.
 */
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

/**
 * Whether the volume has this cluster's ownership marks. A persistent volume that Kubernetes provisioned never counts,
 * and neither does a copy of a volume, whatever metadata they have.
 */
export function isClusterVolume(marks: Marks, { metadata, source_volid, snapshot_id }: Volume): boolean {
  const keys = Object.keys(metadata);
  if (source_volid || snapshot_id || keys.some((key) => key === RESTORED_KEY || PERSISTENT.test(key))) return false;
  return carries(marks, keys) && isInNamespace(metadata[NAMESPACE_KEY], marks.namespace);
}

/**
 * Like `isClusterVolume`, but excludes a renamed volume. That belongs to no Machine, not even to one of its new name.
 */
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

/** Whether the driver created the port, and no server has it. Upstream's ports have tags but no description. */
export function isUnusedPort(marks: Marks, port: Port): boolean {
  return ownsPort(marks, port) && carries(marks, port.description.split(",")) && !port.device_id;
}

/**
 * Whether the port has no ownership marks. Upstream leaves such a port if it crashes between creating and tagging it.
 */
export function isBare({ tags, description }: Port): boolean {
  return tags.length === 0 && description === "";
}

export function serverProviderID(region: string, serverID: string): string {
  return `openstack:///${region}/${serverID}`;
}

/** A made-up ID for the ports and volumes of this name that no server uses. It is never stored on a Machine. */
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
