/** vCenter's tree of datacenters, folders, hosts, pools, datastores and networks. */
import { didYouMean } from "../../../support/nearest.js";
import { type ManagedObject, retrieve } from "./properties.js";
import type { Session } from "./session.js";
import type { Ref } from "./xml.js";

/** A subtype, such as a cluster or a port group, is read with its base type. */
const TYPES = ["Folder", "Datacenter", "ComputeResource", "HostSystem", "ResourcePool", "Datastore", "Network"];
const BRANCHES = [
  ["Folder", "childEntity"],
  ["Datacenter", "vmFolder"],
  ["Datacenter", "hostFolder"],
  ["Datacenter", "datastoreFolder"],
  ["Datacenter", "networkFolder"],
  ["ComputeResource", "host"],
  ["ComputeResource", "resourcePool"],
  ["ResourcePool", "resourcePool"],
] as const;

export interface Entity {
  ref: Ref;
  /** As vCenter writes it, with `/`, `\` and `%` percent-encoded. */
  name: string;
  /** Such as `/dc/vm/folder`. */
  path: string;
  parent: Entity | undefined;
}

export function loadInventory(session: Session, signal: AbortSignal): Promise<Entity[]> {
  return load(session, TYPES, BRANCHES, signal);
}

/**
 * Loads the folders with every VM that the user can see. This is separate from the inventory, because few calls need
 * the VMs and a vCenter can have thousands.
 */
export function loadVmTree(session: Session, signal: AbortSignal): Promise<Entity[]> {
  return load(session, ["Folder", "Datacenter", "VirtualMachine"], BRANCHES.slice(0, 2), signal);
}

/**
 * Returns the objects that `typed`, a name from a class, can mean. It tries, in order: a full path or a path from
 * `base`, the end of a path, a name, and an ID such as `vm-42`. The first interpretation with a match is used.
 */
export function matching(candidates: readonly Entity[], base: string, typed: string): Entity[] {
  const wanted = typed.replace(/^\.\//, "").replace(/\/+$/, "");
  const readings: ((entity: Entity) => boolean)[] = [
    ({ path }) => path === wanted || path === `${base}/${wanted}`,
    ({ path }) => path.endsWith(`/${wanted}`),
    ({ name }) => plainName(name) === wanted,
    ({ ref }) => ref.id === wanted || `${ref.type}:${ref.id}` === wanted,
  ];
  return readings.map((reading) => candidates.filter(reading)).find((found) => found.length > 0) ?? [];
}

export function suggestion(candidates: readonly Entity[], typed: string): string {
  return didYouMean(
    typed.split("/").at(-1) ?? "",
    candidates.map(({ name }) => plainName(name)),
  );
}

function plainName(name: string): string {
  return name.replace(/%(2f|5c|25)/gi, decodeURIComponent);
}

async function load(
  session: Session,
  types: readonly string[],
  follow: readonly (readonly [string, string])[],
  signal: AbortSignal,
): Promise<Entity[]> {
  const paths = Object.fromEntries(types.map((type) => [type, ["name", "parent"]]));
  const query = { action: "read the inventory", from: ["rootFolder" as const], paths, follow, skipForbidden: true };
  const objects = new Map((await retrieve(session, query, signal)).map((object) => [keyOf(object.ref), object]));

  function entityOf(object: ManagedObject): Entity {
    const above = objects.get(keyOf(object.get("parent")?.ref));
    const parent = above && entityOf(above);
    const name = object.text("name");
    // The root folder's name is not part of any path.
    return { ref: object.ref, name, parent, path: object.get("parent") ? `${parent?.path ?? ""}/${name}` : "" };
  }
  return [...objects.values()].map(entityOf);
}

function keyOf(ref: Ref | undefined): string {
  return `${ref?.type}:${ref?.id}`;
}
