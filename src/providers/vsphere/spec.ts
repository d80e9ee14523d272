/** The providerSpec, which is upstream's. */
import { z } from "zod";
import type { ClassInput } from "../../driver/provider.js";
import { ALWAYS, parseOrRefuse, wholeNumber } from "../../driver/validation.js";
import { isRecord } from "../../support/json.js";
import { MARK_PREFIX } from "./api/vms.js";
import { isXmlText } from "./api/xml.js";
import { type Owner, ownerFaults } from "./ownership.js";

export const xmlText = z.string().refine(isXmlText, "must not hold control characters");
const name = xmlText.min(1);
const count = wholeNumber()
  .min(0, "must not be negative")
  .max(2 ** 31 - 1);

const extraConfigKey = name.refine(
  (key) => !key.toLowerCase().startsWith(MARK_PREFIX),
  `must not start with ${MARK_PREFIX}, which marks the VM as the driver's`,
);

const tags = z.record(name, xmlText).superRefine((value, context) => {
  for (const message of isRecord(value) ? ownerFaults(value) : []) context.addIssue({ code: "custom", message });
}, ALWAYS);

const fields = z.strictObject({
  region: xmlText.optional().describe("Only a part of the provider ID, `vsphere://<region>/<BIOS UUID>`."),
  datacenter: name.optional().describe("The datacenter. Needed when the user can see more than one."),
  folder: name.optional().describe("The VM folder, which must exist. Default: the datacenter's top VM folder."),
  templateVM: name.describe("The template or VM to clone, by name or path."),
  hostSystem: name.optional().describe("Places the VM on this host. Outranks `computeCluster` and `resourcePool`."),
  computeCluster: name.optional().describe("Places the VM in this cluster, where DRS says. Outranks `resourcePool`."),
  resourcePool: name.optional().describe("Places the VM in this resource pool."),
  datastoreCluster: name.optional().describe("Stores the VM where Storage DRS says. Outranks `datastore`."),
  datastore: name.optional().describe("Stores the VM on this datastore."),
  network: name.describe("The network or port group of the VM's first network card."),
  switchUuid: name.optional().describe("Picks the distributed switch, when several have a port group of that name."),
  numCpus: count.optional().describe("Virtual CPUs. Default: the template's."),
  memory: count.optional().describe("Memory in MiB. Default: the template's."),
  memoryReservationLockedToMax: z.boolean().optional().describe("Reserves all of the VM's memory on its host."),
  guestId: name
    .optional()
    .describe("The guest OS, which also decides how `userData` travels. Default: the template's."),
  systemDisk: z
    .strictObject({ size: count.min(1, "must be at least 1").describe("In GiB, and no less than the template's.") })
    .optional()
    .describe("Grows the first disk."),
  extraConfig: z.record(extraConfigKey, xmlText).optional().describe("Further VMX options."),
  sshKeys: z.array(name).optional().describe("Public keys that are added to `userData`."),
  vapp: z
    .strictObject({ properties: z.record(name, xmlText).optional().describe("Values by the property's ID.") })
    .optional()
    .describe("Sets exactly these vApp properties. `userData` is then not delivered."),
  customization: name.optional().describe("The name of a guest customization specification stored in vCenter."),
  waitForIP: z.boolean().optional().describe("A machine counts as created only once VMware Tools reports an address."),
  force: z.boolean().optional().describe("Accepted, with no effect: the driver never overwrites a VM's files."),
  tags: tags.describe("Custom attributes for the VM. They must name the cluster and the role."),
});

export const specSchema = fields.superRefine((spec, context) => {
  const choices = [
    ["computeCluster", "resourcePool", "hostSystem"],
    ["datastore", "datastoreCluster"],
  ] as const;
  for (const [first, ...others] of choices) {
    if (!isRecord(spec) || [first, ...others].some((key) => spec[key] !== undefined)) continue;
    context.addIssue({ code: "custom", path: [first], message: `is required, unless ${others.join(" or ")} is set` });
  }
}, ALWAYS);

/** All that status, delete and list need, so that a class which no longer validates does not block them. */
const scopeSchema = z.object({
  region: fields.shape.region,
  datacenter: fields.shape.datacenter,
  folder: fields.shape.folder,
  templateVM: name.optional().catch(undefined),
  waitForIP: z.boolean().catch(false),
  tags: z.record(z.string(), z.unknown()).superRefine((value, context) => {
    for (const message of ownerFaults(value)) context.addIssue({ code: "custom", message });
  }),
});

export type Spec = z.output<typeof specSchema>;
export type Place = Pick<Spec, "region" | "datacenter" | "folder" | "waitForIP">;
export type Scope = Place & Owner & { templateVM?: string | undefined };

export function readSpec(spec: Record<string, unknown>): Spec {
  return parseOrRefuse(specSchema, asUpstreamReads(spec), ["providerSpec"]);
}

export function readScope({ spec, machineClass: { namespace } }: ClassInput): Scope {
  return { ...parseOrRefuse(scopeSchema, asUpstreamReads(spec), ["providerSpec"]), namespace };
}

/** Go's decoder ignores the letter case of a field, and takes null and "" for unset. Existing classes rely on both. */
export function asUpstreamReads(spec: Record<string, unknown>): Record<string, unknown> {
  const known = Object.keys(fields.shape);
  const entries = Object.entries(spec)
    .filter(([, value]) => value !== null && value !== "")
    .map(([key, value]) => [known.find((one) => one.toLowerCase() === key.toLowerCase()) ?? key, value]);
  return Object.fromEntries(entries);
}
