/** The providerSpec, with the same fields as upstream's. */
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

/** Each tag costs a create one request, and a second one if vCenter does not have that custom attribute yet. */
const MAX_TAGS = 64;

const areFew = acrossFields((tags, refuse) => {
  if (Object.keys(tags).length > MAX_TAGS) refuse(`must have at most ${MAX_TAGS} entries`);
});

const tags = z.record(name, xmlText).check(namesOwner, areFew);

const fields = z.strictObject({
  region: xmlText.optional().describe("A name that is used only in the provider ID, `vsphere://<region>/<BIOS UUID>`."),
  datacenter: name.optional().describe("The datacenter. Needed when the user can see more than one."),
  folder: name.optional().describe("The VM folder, which must exist. Default: the datacenter's top VM folder."),
  templateVM: name.describe("The template or VM to clone, by name or path."),
  hostSystem: name
    .optional()
    .describe("Places the VM on this host. Takes precedence over `computeCluster` and `resourcePool`."),
  computeCluster: name
    .optional()
    .describe("Places the VM in this cluster, on the host that DRS recommends. Takes precedence over `resourcePool`."),
  resourcePool: name.optional().describe("Places the VM in this resource pool."),
  datastoreCluster: name
    .optional()
    .describe("Stores the VM in this datastore cluster, as Storage DRS recommends. Takes precedence over `datastore`."),
  datastore: name.optional().describe("Stores the VM on this datastore."),
  network: name.describe("The network or port group of the VM's first network card."),
  switchUuid: name
    .optional()
    .describe("The UUID of the distributed switch. Needed if several networks have the name given in `network`."),
  numCpus: count.optional().describe("Virtual CPUs. Default: the template's."),
  memory: count.optional().describe("Memory in MiB. Default: the template's."),
  memoryReservationLockedToMax: z.boolean().optional().describe("Reserves all of the VM's memory on its host."),
  guestId: name
    .optional()
    .describe("The guest OS ID, which also decides how `userData` is delivered. Default: the template's."),
  systemDisk: z
    .strictObject({
      size: count
        .min(1, "must be at least 1")
        .describe("The disk's size in GiB. It cannot be smaller than in the template."),
    })
    .optional()
    .describe("Grows the first disk."),
  extraConfig: z.record(extraConfigKey, xmlText).optional().describe("Additional VMX options for the VM."),
  sshKeys: z.array(name).optional().describe("Public SSH keys, which the driver adds to `userData`."),
  vapp: z
    .strictObject({
      properties: z.record(name, xmlText).optional().describe("A map from each property's ID to its value."),
    })
    .optional()
    .describe("Sets exactly these vApp properties. `userData` is then not delivered."),
  customization: name.optional().describe("The name of a guest customization specification stored in vCenter."),
  waitForIP: z.boolean().optional().describe("A machine counts as created only once VMware Tools reports an address."),
  force: z.boolean().optional().describe("Accepted, with no effect: the driver never overwrites a VM's files."),
  tags: tags.describe(
    `Custom attributes for the VM, at most ${MAX_TAGS}. They must name the cluster and the role, such as with ` +
      "the keys `mcm.gardener.cloud/cluster` and `mcm.gardener.cloud/role`.",
  ),
});

const isPlaced = acrossFields((spec, refuse) => {
  const lacks = (...keys: string[]): boolean => keys.every((key) => spec[key] === undefined);
  if (lacks("computeCluster", "resourcePool", "hostSystem"))
    refuse("is required, unless resourcePool or hostSystem is set", "computeCluster");
  if (lacks("datastore", "datastoreCluster")) refuse("is required, unless datastoreCluster is set", "datastore");
});

export const specSchema = fields.check(isPlaced);

/** The fields that status, list and delete need. Only the tags are required. */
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
