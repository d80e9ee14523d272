/** Finds what one name or ID in a class stands for. Only what was found is remembered. */
import { DriverError, outOf } from "../../kit/index.js";
import { didYouMean } from "../../support/nearest.js";
import type { Network } from "./api/neutron.js";
import type { Flavor, Image } from "./api/nova.js";
import type { Named } from "./api/service.js";
import type { ClassContext } from "./context.js";

/** The cloud answered, and has no such thing, or several. */
export class Unresolved extends DriverError {}

/** An absent flavor is a shortage, as upstream has it, so that the autoscaler tries another pool. */
export function findFlavor({ connection, signal }: ClassContext, name: string): Promise<Flavor> {
  return connection.lookups.get(`flavor ${name}`, signal, async (shared) =>
    flavorNamed(name, await connection.nova.flavors(shared)),
  );
}

/** A create goes on without an absent fallback, so here the list is remembered, and absence with it. */
export async function findFallback({ connection, signal }: ClassContext, name: string): Promise<Flavor> {
  return flavorNamed(
    name,
    await connection.lookups.get("flavors", signal, (shared) => connection.nova.flavors(shared)),
  );
}

export function findImage({ connection, signal }: ClassContext, by: "id" | "name", value: string): Promise<Image> {
  return connection.lookups.get(`image ${by} ${value}`, signal, async (shared) => {
    const image =
      by === "id"
        ? await connection.nova.image(value, shared)
        : await theOneNamed("image", value, (name) => connection.nova.images(name, shared));
    if (!image) throw absent("image", value, []);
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

export function findSubnet({ connection, signal }: ClassContext, networkID: string, id: string): Promise<string> {
  return connection.lookups.get(`subnet ${networkID} ${id}`, signal, async (shared) => {
    const ids = (await connection.neutron.subnets(networkID, shared)).map((subnet) => subnet.id);
    return among(`subnet of network ${networkID}`, id, ids);
  });
}

/** Every project has a group `default`, and a user can see other projects' groups, so the project's own come first. */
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

export function findVolumeType({ connection, signal }: ClassContext, name: string): Promise<Named> {
  return connection.lookups.get(`volume type ${name}`, signal, async (shared) => {
    const types = await connection.cinder.types(shared);
    return theOneNamed("volume type", name, async () => types);
  });
}

export function findKeyPair({ connection, signal }: ClassContext, name: string): Promise<string> {
  return connection.lookups.get(`key pair ${name}`, signal, async (shared) =>
    among("key pair", name, await connection.nova.keyPairs(shared)),
  );
}

/** Nova also takes `zone:host` and `:host`. */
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

async function flavorNamed(name: string, flavors: Flavor[]): Promise<Flavor> {
  if (flavors.some((flavor) => flavor.name === name)) return theOneNamed("flavor", name, async () => flavors);
  throw new Unresolved(outOf("flavor"), absent("flavor", name, namesOf(flavors)).message);
}

/** `list` is asked for the name first, and for everything only if that finds nothing: an ID, or a hint for a typo. */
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
