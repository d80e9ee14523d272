/** What proves that a resource is this cluster's, and the provider IDs under which it is known. Both are stored. */
import { invalidInput } from "../../driver/validation.js";
import type { Volume } from "./api/cinder.js";
import type { Port } from "./api/neutron.js";
import type { Server } from "./api/nova.js";

const CLUSTER = "kubernetes.io-cluster-";
const ROLE = "kubernetes.io-role-";
const MAX_DESCRIPTION = 255;
const LEFTOVER_SCHEME = "openstack-leftover";
/** The metadata keys that Cinder's CSI driver and the in-tree plug-in give a volume. */
const PERSISTENT = /^(cinder\.csi\.openstack\.org|kubernetes\.io\/created-for\/)/;

/** Keys of the class's tags. Their values are never compared. */
export interface Marks {
  cluster: string[];
  role: string[];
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
export function marksOf(tags: Record<string, unknown>): Marks {
  const keysWith = (text: string): string[] => {
    const keys = Object.keys(tags).filter((key) => key.includes(text));
    const leading = keys.filter((key) => key.startsWith(text));
    return (leading.length > 0 ? leading : keys).sort();
  };
  const cluster = keysWith(CLUSTER);
  return { cluster, role: keysWith(ROLE).filter((key) => !cluster.includes(key)) };
}

export function markFaults(tags: Record<string, unknown>): string[] {
  const marks = marksOf(tags);
  return [
    marks.cluster.length === 0 && `needs a key that contains "${CLUSTER}"`,
    marks.role.length === 0 && `needs a key that contains "${ROLE}"`,
    portDescription(marks).length > MAX_DESCRIPTION &&
      `the cluster and role keys must fit ${MAX_DESCRIPTION} characters together`,
  ].filter((message) => message !== false);
}

export function portTags({ cluster, role }: Marks): string[] {
  return [...cluster, ...role];
}

/** Neutron drops the tags of a create request, so a port is born with its marks in the description. */
export function portDescription(marks: Marks): string {
  return portTags(marks).join(",");
}

/** Cinder's `metadata` filter for the cluster's volumes. It has no filter by key alone. */
export function volumeFilter({ cluster }: Marks, tags: Record<string, unknown>): string {
  return JSON.stringify(Object.fromEntries(cluster.map((key) => [key, String(tags[key] ?? "")])));
}

export function ownsServer(marks: Marks, { metadata }: Server): boolean {
  return carries(marks, Object.keys(metadata));
}

/** A volume that Kubernetes provisioned is persistent, whatever other metadata it was given. */
export function ownsVolume(marks: Marks, { metadata }: Volume): boolean {
  const keys = Object.keys(metadata);
  return !keys.some((key) => PERSISTENT.test(key)) && carries(marks, keys);
}

export function ownsPort(marks: Marks, { tags, description }: Port): boolean {
  return carries(marks, tags) || carries(marks, description.split(","));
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

export function parseProviderID(providerID: string): Target & { region?: string | undefined } {
  if (providerID === "") return {};
  const [, scheme, path = "", last = ""] = /^([a-z-]+):\/\/(.*)\/([^/]+)$/.exec(providerID) ?? [];
  const region = path.replace(/^\//, "") || undefined;
  if (scheme === LEFTOVER_SCHEME) return { region, leftover: true };
  if (scheme === "openstack" && /^[\w-]{1,64}$/.test(last)) return { region, serverID: last };
  throw invalidInput([{ path: ["machine", "providerID"], message: "must be openstack:///<region>/<server ID>" }]);
}

function carries({ cluster, role }: Marks, keys: readonly string[]): boolean {
  return cluster.every((key) => keys.includes(key)) && role.some((key) => keys.includes(key));
}
