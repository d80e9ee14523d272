/** Everything that a class names, resolved before anything is made. */
import { type Fault, InvalidInput, invalidField, refuseFaults } from "../../kit/index.js";
import { fingerprint } from "../../support/fingerprint.js";
import type { Connection } from "./api/connection.js";
import type { Entity } from "./api/inventory.js";
import type { Element } from "./api/xml.js";
import { type Compute, findCompute, findStorage, type Storage } from "./destination.js";
import { VimError } from "./errors.js";
import { findDatacenter, folderIn } from "./names.js";
import { findNetwork, type Network } from "./network.js";
import type { Spec } from "./spec.js";
import { diskGrowth, findTemplate, type Template } from "./template.js";

export interface Plan {
  datacenter: Entity;
  folder: Entity;
  template: Template;
  compute: Compute;
  storage: Storage;
  network: Network;
  customization?: Element | undefined;
}

export interface Resolution {
  found: Partial<Plan>;
  faults: Fault[];
}

/** Returns the plan, or throws one InvalidArgument that names every invalid field. */
export function resolvePlan(connection: Connection, spec: Spec, signal: AbortSignal): Promise<Plan> {
  return connection.lookups.get(fingerprint("plan", spec), signal, async (shared) => {
    const { found, faults } = await resolve(connection, spec, shared);
    refuseFaults(faults);
    return found as Plan;
  });
}

/** Resolves as much as it can, so that one run reports every error. */
export async function resolve(connection: Connection, spec: Spec, signal: AbortSignal): Promise<Resolution> {
  const faults: Fault[] = [];
  async function attempt<T>(find: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await find();
    } catch (caught) {
      if (!(caught instanceof InvalidInput)) throw caught;
      faults.push(...caught.faults);
      return undefined;
    }
  }

  const inventory = await connection.inventory(signal);
  const datacenter = await attempt(() => findDatacenter(inventory, spec.datacenter));
  if (!datacenter) return { found: {}, faults };
  const folder = await attempt(() => folderIn(inventory, datacenter, spec.folder));
  const template = await attempt(() => findTemplate(connection, datacenter, spec.templateVM, signal));
  const compute = await attempt(() => findCompute(inventory, datacenter, spec));
  const storage = await attempt(() => findStorage(inventory, datacenter, spec));
  const network = await attempt(() => findNetwork(connection, datacenter, spec, signal));
  const customization = await attempt(() => findCustomization(connection, spec.customization, signal));
  if (template) await attempt(() => diskGrowth(template.devices, spec));
  return { found: { datacenter, folder, template, compute, storage, network, customization }, faults };
}

async function findCustomization(
  { session }: Connection,
  name: string | undefined,
  signal: AbortSignal,
): Promise<Element | undefined> {
  if (name === undefined) return undefined;
  const call = { action: `read the customization ${name}`, method: "GetCustomizationSpec", args: { name } };
  try {
    return (await session.call({ ...call, on: "customizationSpecManager", repeatable: true }, signal))[0]?.at("spec");
  } catch (caught) {
    if (!VimError.is(caught, "NotFound")) throw caught;
    throw invalidField(["providerSpec", "customization"], `vCenter has no customization specification named "${name}"`);
  }
}
