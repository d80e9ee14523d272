/** Where a clone goes. */
import { DriverError } from "../../driver/errors.js";
import type { Entity } from "./api/inventory.js";
import type { Call } from "./api/session.js";
import type { VCenter } from "./api/vcenter.js";
import type { Element, Fields, Ref } from "./api/xml.js";
import { findOne, Misfit, type NameField } from "./names.js";
import type { Plan } from "./plan.js";
import type { Spec } from "./spec.js";

/** What a class names, with the field that names it. */
export interface Chosen extends Entity {
  field: NameField;
}

export interface Compute extends Chosen {
  pool: Entity;
  /** The hosts that can run the VM. */
  hosts: Entity[];
}

export function findCompute(inventory: readonly Entity[], datacenter: Entity, spec: Spec): Compute {
  const chosen = choose(inventory, datacenter, spec, ["hostSystem", "computeCluster", "resourcePool"]);
  let owner: Entity | undefined = chosen;
  while (owner && !owner.ref.type.endsWith("ComputeResource")) owner = owner.parent;
  const pool = chosen.field === "resourcePool" ? chosen : childrenOf(inventory, owner, "ResourcePool")[0];
  if (!pool) throw new Misfit(["providerSpec", chosen.field], `the user can see no resource pool of ${chosen.path}`);
  const hosts = chosen.field === "hostSystem" ? [chosen] : childrenOf(inventory, owner, "HostSystem");
  return { ...chosen, pool, hosts };
}

export interface Storage extends Chosen {
  datastores: Entity[];
}

export function findStorage(inventory: readonly Entity[], datacenter: Entity, spec: Spec): Storage {
  const chosen = choose(inventory, datacenter, spec, ["datastoreCluster", "datastore"]);
  return {
    ...chosen,
    datastores: chosen.field === "datastore" ? [chosen] : childrenOf(inventory, chosen, "Datastore"),
  };
}

export interface Location {
  datastore: Ref | undefined;
  host: Ref | undefined;
}

/** Asks Storage DRS or DRS, where the class leaves them the choice. Neither changes anything. */
export async function place(
  vcenter: VCenter,
  { compute, storage, template, folder }: Plan,
  clone: { name: string; specAt(location: Location): Fields },
  signal: AbortSignal,
): Promise<Location> {
  const host = compute.field === "hostSystem" ? compute.ref : undefined;
  const datastore = storage.field === "datastore" ? storage.ref : undefined;
  const cloneSpec = clone.specAt({ datastore, host });

  if (!datastore) {
    const storagePod = storage.ref;
    const podSelectionSpec = { initialVmConfig: { storagePod }, storagePod };
    const args = {
      storageSpec: {
        type: "clone",
        vm: template.ref,
        podSelectionSpec,
        cloneSpec,
        cloneName: clone.name,
        folder: folder.ref,
      },
    };
    const call = { on: "storageResourceManager", method: "RecommendDatastores", args } as const;
    return { host, datastore: await recommend(vcenter, call, storage, "destination", signal) };
  }
  if (compute.field !== "computeCluster") return { host, datastore };
  const relocateSpec = cloneSpec.location;
  const args = {
    placementSpec: { vm: template.ref, relocateSpec, placementType: "clone", cloneSpec, cloneName: clone.name },
  };
  const call = { on: compute.ref, method: "PlaceVm", args };
  return { datastore, host: await recommend(vcenter, call, compute, "relocateSpec.host", signal) };
}

async function recommend(
  { session }: VCenter,
  call: Omit<Call, "action">,
  within: Chosen,
  path: string,
  signal: AbortSignal,
): Promise<Ref> {
  const action = `place the VM in ${within.path}`;
  const [result] = await session.call({ ...call, action, repeatable: true }, signal);
  const actions = result?.at("recommendations")?.all("action") ?? [];
  const [choice] = actions.flatMap((one) => one.at(path)?.ref ?? []);
  if (choice) return choice;
  const message = [`could not ${action}: DRS recommends nothing`, ...reasonsIn(result)].join("; ");
  throw new DriverError("ResourceExhausted", message, { reclaimable: within.field === "datastoreCluster" });
}

function reasonsIn(result: Element | undefined): Set<string> {
  const faults = (result?.at("drsFault")?.all("faultsByVm") ?? []).flatMap((one) => one.all("fault"));
  return new Set(faults.map((one) => one.at("localizedMessage")?.text || (one.at("fault")?.type ?? "")));
}

/** The first of these fields that is set. The schema makes sure of one. */
function choose(
  inventory: readonly Entity[],
  datacenter: Entity,
  spec: Spec,
  fields: [NameField, ...NameField[]],
): Chosen {
  const field = fields.find((one) => spec[one] !== undefined) ?? fields[0];
  return { ...findOne(inventory, datacenter, field, spec[field] ?? ""), field };
}

function childrenOf(inventory: readonly Entity[], owner: Entity | undefined, type: string): Entity[] {
  return inventory.filter(({ ref, parent }) => ref.type === type && owner && parent?.ref.id === owner.ref.id);
}
