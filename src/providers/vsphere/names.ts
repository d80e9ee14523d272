/** Turns the names in a class into vCenter's objects. */
import { DriverError, invalidField } from "../../kit/index.js";
import { type Entity, matching, suggestion } from "./api/inventory.js";
import type { ClassContext } from "./context.js";
import { VimError } from "./errors.js";

/**
 * For each field: its description in messages, the object types that it can name, and their folder in the datacenter.
 */
const FIELDS = {
  folder: ["VM folder", ["Folder"], "vm"],
  templateVM: ["template or VM", ["VirtualMachine"], "vm"],
  hostSystem: ["host", ["HostSystem"], "host"],
  computeCluster: ["cluster", ["ClusterComputeResource"], "host"],
  resourcePool: ["resource pool", ["ResourcePool"], "host"],
  datastoreCluster: ["datastore cluster", ["StoragePod"], "datastore"],
  datastore: ["datastore", ["Datastore"], "datastore"],
  network: ["network", ["Network", "DistributedVirtualPortgroup", "OpaqueNetwork"], "network"],
} as const;

export type NameField = keyof typeof FIELDS;

export function findDatacenter(inventory: readonly Entity[], typed: string | undefined): Entity {
  const all = inventory.filter(({ ref }) => ref.type === "Datacenter");
  if (all.length === 0) throw new DriverError("PermissionDenied", "the user can see no datacenter");
  if (typed === undefined && all.length > 1) {
    throw invalidField(["providerSpec", "datacenter"], `is required, since there are several: ${pathsOf(all)}`);
  }
  return onlyOne("datacenter", "datacenter", typed ?? "", typed === undefined ? all : matching(all, "", typed), all);
}

/** Returns every object that the name can mean, and throws if there is none. */
export function findAll(tree: readonly Entity[], datacenter: Entity, field: NameField, typed: string): Entity[] {
  const [what, types, branch] = FIELDS[field];
  const base = `${datacenter.path}/${branch}`;
  // A template may be in another datacenter, if its whole path is given.
  const anywhere = field === "templateVM" && typed.startsWith("/");
  const candidates = tree.filter(
    ({ ref, path }) => types.some((type) => type === ref.type) && (anywhere || `${path}/`.startsWith(`${base}/`)),
  );
  const found = matching(candidates, base, typed);
  return found.length > 0 ? found : [onlyOne(field, `${what} in ${datacenter.path}`, typed, found, candidates)];
}

export function findOne(tree: readonly Entity[], datacenter: Entity, field: NameField, typed: string): Entity {
  return onlyOne(field, FIELDS[field][0], typed, findAll(tree, datacenter, field, typed), []);
}

export function folderIn(inventory: readonly Entity[], datacenter: Entity, folder: string | undefined): Entity {
  return findOne(inventory, datacenter, "folder", folder ?? `${datacenter.path}/vm`);
}

/** Runs `work` with the class's folder. If a cached object has been replaced in vCenter, it runs `work` once more. */
export function inFolder<T>(
  { connection, basics, signal }: ClassContext,
  work: (folder: Entity) => Promise<T>,
): Promise<T> {
  async function attempt(): Promise<T> {
    try {
      const inventory = await connection.inventory(signal);
      return await work(folderIn(inventory, findDatacenter(inventory, basics.datacenter), basics.folder));
    } catch (caught) {
      connection.lookups.forget();
      throw caught;
    }
  }
  return attempt().catch((caught) =>
    VimError.is(caught, "ManagedObjectNotFound") ? attempt() : Promise.reject(caught),
  );
}

function onlyOne(field: string, what: string, typed: string, found: Entity[], candidates: readonly Entity[]): Entity {
  const [first] = found;
  if (first && found.length === 1) return first;
  const reason = first
    ? `"${typed}" can mean ${pathsOf(found)}; give the path`
    : `the user can see no ${what} named "${typed}"${suggestion(candidates, typed)}`;
  throw invalidField(["providerSpec", field], reason);
}

function pathsOf(entities: readonly Entity[]): string {
  return entities.map(({ path }) => path).join(", ");
}
