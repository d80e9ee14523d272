/** The hosts and datastores that a class names. */
import { invalidField } from "../../kit/index.js";
import type { Entity } from "./api/inventory.js";
import { findOne, type NameField } from "./names.js";
import type { Spec } from "./spec.js";

/** An inventory object, with the field of the class that names it. */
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
  if (!pool) throw invalidField(["providerSpec", chosen.field], `the user can see no resource pool of ${chosen.path}`);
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

/** Resolves the first of these fields that is set. The schema guarantees that one is. */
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
