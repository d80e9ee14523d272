/** The providerSpec, which is upstream's. */
import * as z from "zod";
import { acrossFields, wholeNumber } from "../shared/fields.js";
import { MARK_PREFIX } from "./api/vms.js";
import { xmlText } from "./api/xml.js";
import { ownerFaults } from "./ownership.js";

const name = xmlText.min(1);
const count = wholeNumber()
  .min(0, "must not be negative")
  .max(2 ** 31 - 1);

const extraConfigKey = name.refine(
  (key) => !key.toLowerCase().startsWith(MARK_PREFIX),
  `must not start with ${MARK_PREFIX}, which marks the VM as the driver's`,
);

const namesOwner = acrossFields((tags, refuse) => {
  for (const message of ownerFaults(tags)) refuse(message);
});

/** Each costs a create a request, and another if vCenter does not know it yet. */
const MAX_TAGS = 64;

const areFew = acrossFields((tags, refuse) => {
  if (Object.keys(tags).length > MAX_TAGS) refuse(`must have at most ${MAX_TAGS} entries`);
});

const tags = z.record(name, xmlText).check(namesOwner, areFew);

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
  tags: tags.describe(`Custom attributes for the VM, at most ${MAX_TAGS}. They must name the cluster and the role.`),
});

const isPlaced = acrossFields((spec, refuse) => {
  const lacks = (...keys: string[]): boolean => keys.every((key) => spec[key] === undefined);
  if (lacks("computeCluster", "resourcePool", "hostSystem"))
    refuse("is required, unless resourcePool or hostSystem is set", "computeCluster");
  if (lacks("datastore", "datastoreCluster")) refuse("is required, unless datastoreCluster is set", "datastore");
});

export const specSchema = fields.check(isPlaced);

/** Only the tags are required. */
export const basicsSchema = z.object({
  region: fields.shape.region,
  datacenter: fields.shape.datacenter,
  folder: fields.shape.folder,
  templateVM: name.optional().catch(undefined),
  waitForIP: z.boolean().catch(false),
  tags: z.record(z.string(), z.unknown()).check(namesOwner),
});

export type Spec = z.output<typeof specSchema>;
export type Basics = z.output<typeof basicsSchema> & { namespace: string };
