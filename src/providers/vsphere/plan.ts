/** Everything that a class names, resolved before anything is made. */
import { invalidInput } from "../../driver/validation.js";
import { fingerprint } from "../../support/fingerprint.js";
import type { Entity } from "./api/inventory.js";
import type { VCenter } from "./api/vcenter.js";
import type { Element } from "./api/xml.js";
import { VimFault } from "./errors.js";
import { findDatacenter, folderIn, Misfit } from "./names.js";
import { findNetwork, type Network } from "./network.js";
import { type Compute, findCompute, findStorage, type Storage } from "./placement.js";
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

export interface Survey {
  found: Partial<Plan>;
  misfits: Misfit[];
}

/** The plan, or one InvalidArgument that names every field that does not fit. */
export function planFor(vcenter: VCenter, spec: Spec, signal: AbortSignal): Promise<Plan> {
  return vcenter.lookUp(fingerprint("plan", spec), signal, async (shared) => {
    const { found, misfits } = await survey(vcenter, spec, shared);
    if (misfits.length === 0) return found as Plan;
    throw invalidInput(misfits.map(({ path, reason }) => ({ path, message: reason })));
  });
}

/** Resolves as much as it can, so that one run names every fault. */
export async function survey(vcenter: VCenter, spec: Spec, signal: AbortSignal): Promise<Survey> {
  const misfits: Misfit[] = [];
  async function attempt<T>(find: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await find();
    } catch (caught) {
      if (!(caught instanceof Misfit)) throw caught;
      misfits.push(caught);
      return undefined;
    }
  }

  const inventory = await vcenter.inventory(signal);
  const datacenter = await attempt(() => findDatacenter(inventory, spec.datacenter));
  if (!datacenter) return { found: {}, misfits };
  const folder = await attempt(() => folderIn(inventory, datacenter, spec));
  const template = await attempt(() => findTemplate(vcenter, datacenter, spec.templateVM, signal));
  const compute = await attempt(() => findCompute(inventory, datacenter, spec));
  const storage = await attempt(() => findStorage(inventory, datacenter, spec));
  const network = await attempt(() => findNetwork(vcenter, datacenter, spec, signal));
  const customization = await attempt(() => findCustomization(vcenter, spec.customization, signal));
  if (template) await attempt(() => diskGrowth(template.devices, spec));
  return { found: { datacenter, folder, template, compute, storage, network, customization }, misfits };
}

async function findCustomization(
  { session }: VCenter,
  name: string | undefined,
  signal: AbortSignal,
): Promise<Element | undefined> {
  if (name === undefined) return undefined;
  const call = { action: `read the customization ${name}`, method: "GetCustomizationSpec", args: { name } };
  try {
    return (await session.call({ ...call, on: "customizationSpecManager", repeatable: true }, signal))[0]?.at("spec");
  } catch (caught) {
    if (!VimFault.is(caught, "NotFound")) throw caught;
    throw new Misfit(["providerSpec", "customization"], `vCenter has no customization specification named "${name}"`);
  }
}
