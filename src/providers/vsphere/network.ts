/** The network of a class, as the backing of a network card. */
import { invalidField } from "../../kit/index.js";
import type { Connection } from "./api/connection.js";
import type { Entity } from "./api/inventory.js";
import { retrieveOne } from "./api/properties.js";
import { type Element, type Ref, typed } from "./api/xml.js";
import { findAll } from "./names.js";
import type { Spec } from "./spec.js";

export interface Network extends Entity {
  backing: Element;
  /** Set only for a distributed port group. */
  switchUuid?: string | undefined;
}

export async function findNetwork(
  connection: Connection,
  datacenter: Entity,
  { network, switchUuid }: Spec,
  signal: AbortSignal,
): Promise<Network> {
  const namesakes = findAll(await connection.inventory(signal), datacenter, "network", network);
  const networks = await Promise.all(namesakes.map((entity) => describe(connection, entity, signal)));
  // As in upstream, `switchUuid` matters only if several networks have the name.
  const found = networks.find((one) => networks.length === 1 || (switchUuid && one.switchUuid === switchUuid));
  if (found) return found;
  const choices = networks.map((one) => one.switchUuid ?? `none (${one.path})`).join(", ");
  throw invalidField(["providerSpec", "switchUuid"], `must pick one of the networks named "${network}": ${choices}`);
}

async function describe({ session }: Connection, entity: Entity, signal: AbortSignal): Promise<Network> {
  async function read(ref: Ref | undefined, ...paths: string[]): Promise<(Element | undefined)[]> {
    const action = `read the network ${entity.path}`;
    const object = ref && (await retrieveOne(session, { action, ref, paths }, signal));
    if (!object) throw invalidField(["providerSpec", "network"], `the user cannot see ${entity.path} or its switch`);
    return paths.map((path) => object.get(path));
  }

  if (entity.ref.type === "DistributedVirtualPortgroup") {
    const [key, owner] = await read(entity.ref, "key", "config.distributedVirtualSwitch");
    const switchUuid = (await read(owner?.ref, "uuid"))[0]?.text;
    const port = { switchUuid, portgroupKey: key?.text };
    return { ...entity, switchUuid, backing: typed("VirtualEthernetCardDistributedVirtualPortBackingInfo", { port }) };
  }
  if (entity.ref.type === "OpaqueNetwork") {
    const [summary] = await read(entity.ref, "summary");
    const ids = {
      opaqueNetworkId: summary?.at("opaqueNetworkId"),
      opaqueNetworkType: summary?.at("opaqueNetworkType"),
    };
    return { ...entity, backing: typed("VirtualEthernetCardOpaqueNetworkBackingInfo", ids) };
  }
  return { ...entity, backing: typed("VirtualEthernetCardNetworkBackingInfo", { deviceName: entity.name }) };
}
