/** Resolves single names and IDs from a class in the cloud. Only successful look-ups are cached. */
import { DriverError, outOf } from "../../kit/index.js";
import { didYouMean } from "../../support/nearest.js";
import { dropsMicroversions } from "./api/catalog.js";
import type { Network } from "./api/neutron.js";
import type { Flavor, Image } from "./api/nova.js";
import type { Named } from "./api/service.js";
import type { ClassContext } from "./context.js";
import { isWithheld } from "./errors.js";

/** The cloud responded, but nothing usable matches the name or ID, or several things do. */
export class Unresolved extends DriverError {}

/**
 * As in upstream, a flavor that does not exist counts as a capacity shortage, so that the autoscaler tries another
 * pool.
 */
export function findFlavor({ connection, signal }: ClassContext, name: string): Promise<Flavor> {
  return connection.lookups.get(`flavor ${name}`, signal, async (shared) =>
    flavorNamed(name, await connection.nova.flavors(shared)),
  );
}

/** A create continues when a fallback flavor does not exist. To cache that absence too, this caches the whole list. */
export async function findFallback({ connection, signal }: ClassContext, name: string): Promise<Flavor> {
  return flavorNamed(
    name,
    await connection.lookups.get("flavors", signal, (shared) => connection.nova.flavors(shared)),
  );
}

export function findImage({ connection, signal }: ClassContext, by: "id" | "name", value: string): Promise<Image> {
  return connection.lookups.get(`image ${by} ${value}`, signal, async (shared) => {
    const list = (name: string | undefined): Promise<Image[]> => connection.nova.images(name, shared);
    const image =
      by === "id"
        ? await connection.nova.image(value, shared)
        : await theOneNamed("image", value, list).catch(withoutImageProxy);
    if (!image) {
      // The 404 may also mean that this cloud has no image proxy. In that case the list fails too, and throws.
      await list(value);
      throw absent("image", value, []);
    }
    if (image.status !== "ACTIVE") throw new Unresolved("FailedPrecondition", `image "${value}" is ${image.status}`);
    return image;
  });
}

export function findNetwork({ connection, signal }: ClassContext, by: "id" | "name", value: string): Promise<Network> {
  return connection.lookups.get(`network ${by} ${value}`, signal, async (shared) => {
    if (by === "name") return theOneNamed("network", value, (name) => connection.neutron.networks({ name }, shared));
    const network = (await connection.neutron.networks({ id: value }, shared)).find(({ id }) => id === value);
    if (!network) throw absent("network", value, []);
    return network;
  });
}

/** The cached network can be older than the subnet. So before reporting a subnet as absent, this lists the subnets. */
export async function findSubnet(context: ClassContext, networkID: string, id: string): Promise<string> {
  const { connection, signal } = context;
  if ((await findNetwork(context, "id", networkID)).subnets.includes(id)) return id;
  return connection.lookups.get(`subnet ${networkID} ${id}`, signal, async (shared) => {
    const ids = (await connection.neutron.subnets(networkID, shared)).map((subnet) => subnet.id);
    return among(`subnet of network ${networkID}`, id, ids);
  });
}

/**
 * Prefers the project's own groups, because a user can see other projects' groups, and each project has a `default`.
 */
export function findSecurityGroup({ connection, signal }: ClassContext, wanted: string): Promise<Named> {
  return connection.lookups.get(`security group ${wanted}`, signal, async (shared) => {
    const { project } = await connection.login.token(shared);
    return theOneNamed("security group", wanted, async (name) => {
      const groups = await connection.neutron.securityGroups(name, shared);
      const own = groups.filter((group) => group.name === wanted && group.project_id === project.id);
      return own.length > 0 ? own : groups;
    });
  });
}

/**
 * Matches the name in any letter case. Cinder's database does too, so classes that work with upstream can rely on it.
 */
export function findVolumeType({ connection, signal }: ClassContext, name: string): Promise<Named> {
  return connection.lookups.get(`volume type ${name}`, signal, async (shared) => {
    const types = await connection.cinder.types(shared);
    const [alike, ...others] = types.filter((type) => type.name?.toLowerCase() === name.toLowerCase());
    return alike && others.length === 0 ? alike : theOneNamed("volume type", name, async () => types);
  });
}

/** Returns the aliases of Neutron's extensions. */
export function findExtensions({ connection, signal }: ClassContext): Promise<string[]> {
  return connection.lookups.get("extensions", signal, (shared) => connection.neutron.extensions(shared));
}

export function findMicroversion({ connection, basics, signal }: ClassContext, version: string): Promise<void> {
  return connection.lookups.get(version, signal, async (shared) => {
    if (dropsMicroversions((await connection.login.token(shared)).catalog, basics.region)) {
      const message = `needs microversion ${version}, which Nova drops at the catalog's compute URL with /v2`;
      throw new Unresolved("FailedPrecondition", message);
    }
    await connection.nova.tryMicroversion(version, shared);
  });
}

export function findKeyPair({ connection, signal }: ClassContext, name: string): Promise<string> {
  return connection.lookups.get(`key pair ${name}`, signal, async (shared) =>
    among("key pair", name, await connection.nova.keyPairs(shared)),
  );
}

/** Checks that the zone exists. Nova also accepts the forms `zone:host` and `:host`. */
export function findZone({ connection, signal }: ClassContext, value: string): Promise<string> {
  const [zone] = value.split(":");
  return connection.lookups.get(`zone ${value}`, signal, async (shared) =>
    zone ? among("zone", zone, await connection.nova.zones(shared)) : value,
  );
}

export function findServerGroup({ connection, signal }: ClassContext, id: string): Promise<string> {
  return connection.lookups.get(`server group ${id}`, signal, async (shared) => {
    if (!(await connection.nova.serverGroup(id, shared))) throw absent("server group", id, []);
    return id;
  });
}

function withoutImageProxy(caught: unknown): never {
  if (!isWithheld(caught)) throw caught;
  const { code, message } = DriverError.from(caught).adding("without Nova's image proxy, set imageID instead");
  throw new Unresolved(code === "PermissionDenied" ? code : "FailedPrecondition", message);
}

async function flavorNamed(name: string, flavors: Flavor[]): Promise<Flavor> {
  if (flavors.some((flavor) => flavor.name === name)) return theOneNamed("flavor", name, async () => flavors);
  throw new Unresolved(outOf("flavor"), absent("flavor", name, namesOf(flavors)).message);
}

/**
 * Finds the one item with this name. If there is none, it lists everything, to match the value as an ID or to suggest a
 * similar name.
 */
async function theOneNamed<T extends Named>(
  kind: string,
  name: string,
  list: (name: string | undefined) => Promise<T[]>,
): Promise<T> {
  const [first, ...others] = (await list(name)).filter((one) => one.name === name);
  if (first && others.length === 0) return first;
  if (first) {
    const ids = [first, ...others].map(({ id }) => id).join(", ");
    throw new Unresolved("InvalidArgument", `more than one ${kind} is named "${name}": ${ids}`);
  }
  const all = await list(undefined);
  const byID = all.find(({ id }) => id === name);
  if (!byID) throw absent(kind, name, namesOf(all));
  return byID;
}

function among(kind: string, name: string, names: string[]): string {
  if (!names.includes(name)) throw absent(kind, name, names);
  return name;
}

function absent(kind: string, name: string, names: string[]): Unresolved {
  return new Unresolved("InvalidArgument", `there is no ${kind} "${name}"${didYouMean(name, names)}`);
}

function namesOf(all: Named[]): string[] {
  return all.flatMap(({ name }) => name ?? []);
}
