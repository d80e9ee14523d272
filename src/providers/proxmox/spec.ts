import * as z from "zod";
import { acrossFields, listUpTo } from "../shared/fields.js";
import { onceValid, whole, word } from "./fields.js";
import { networksSchema, pairingFaults } from "./network-spec.js";
import { CLUSTER_PREFIX, isDriversTag, ROLE_PREFIX } from "./tag-forms.js";

export const MIN_VMID = 100;
export const MAX_VMID = 999_999_999;
const DEFAULT_VMID_RANGE = { start: 100_000, end: 999_999 };

const PVE_TAG = /^[a-z0-9_][a-z0-9_+.-]*$/i;
const PVE_TAG_RULE = "must be letters, digits, '_', '+', '.' and '-', and start with a letter, a digit or '_'";
/** The tags go into the VM's description, which may have 8192 characters, beside the ownership marks. */
const MAX_TAGS_BYTES = 6000;

const vmid = whole(MIN_VMID, MAX_VMID);

const regionSchema = word("r1");
const storageSchema = word("local-lvm");
const formatSchema = z.enum(["raw", "qcow2", "vmdk"]);
const poolSchema = z.string().regex(/^[\w.-]+(\/[\w.-]+){0,2}$/, "must be a pool's ID, such as k8s or k8s/workers");

const vmidRangeSchema = z
  .strictObject({ start: vmid.describe("The lowest VMID."), end: vmid.describe("The highest VMID.") })
  .refine(({ start, end }) => start <= end, { path: ["end"], error: "must not be below start" });

/** What proves ownership. */
const hasOwnerKeys = acrossFields((tags, refuse) => {
  for (const prefix of [CLUSTER_PREFIX, ROLE_PREFIX]) {
    const [key, ...others] = Object.keys(tags).filter((one) => one.startsWith(prefix));
    if (key === undefined || others.length > 0) refuse(`must have exactly one key that starts with ${prefix}`);
    else if (!PVE_TAG.test(key)) refuse(`the key ${PVE_TAG_RULE}`, key);
  }
});

const templateSchema = z
  .strictObject({
    id: vmid.optional().describe("The template's VMID."),
    name: z
      .string()
      .min(1)
      .optional()
      .describe("The template's name. Each node may have its own template of that name."),
    tags: z
      .array(z.string().regex(PVE_TAG, PVE_TAG_RULE))
      .min(1, "must not be empty")
      .optional()
      .describe("Tags that the template has, all of them. Each node may have its own such template."),
  })
  .refine((template) => Object.keys(template).length === 1, "must have exactly one of id, name and tags");

const cloneSchema = z
  .strictObject({
    full: z
      .boolean()
      .default(true)
      .describe("Copies the disks. `false` makes a linked clone, on the template's storage."),
    storage: storageSchema.optional().describe("Where a full clone's disks go. Default: the template's storage."),
    format: formatSchema.optional().describe("The format of a full clone's disks on a file storage."),
  })
  .superRefine((clone, context) => {
    for (const key of ["storage", "format"] as const) {
      if (!clone.full && clone[key]) context.addIssue({ code: "custom", path: [key], message: "needs full: true" });
    }
  });

const rootDiskSchema = z.strictObject({
  device: z
    .string()
    .regex(/^(scsi|virtio|sata|ide)\d{1,2}$/, "must be a disk's key, such as scsi0 or virtio0")
    .optional()
    .describe("The disk to grow, such as `scsi0`. Default: the template's first disk in boot order."),
  sizeGiB: whole(1, 2 ** 20).describe("The size to grow it to. It cannot be below the template's."),
});

const dataDiskSchema = z.strictObject({
  sizeGiB: whole(1, 2 ** 20).describe("The disk's size."),
  storage: storageSchema.optional().describe("Where it goes. Default: the root disk's storage."),
  format: formatSchema.optional().describe("Its format on a file storage."),
  backup: z.boolean().default(true).describe("Whether the VM's backups include it."),
});

const pciDeviceSchema = z.strictObject({
  mapping: word("gpu").describe("A PCI mapping of the datacenter. The VM gets one of its devices, whole."),
  pcie: z.boolean().default(false).describe("Attaches it as PCI Express. The template's machine type must be q35."),
});

const vmTagSchema = z
  .string()
  .max(128, "must have at most 128 characters")
  .regex(PVE_TAG, PVE_TAG_RULE)
  .refine((tag) => !isDriversTag(tag), "must not have the form of one of the driver's own tags");

const fieldsSchema = z.strictObject({
  region: regionSchema.describe(
    "The cluster's `region` in the settings of the cloud controller manager and CSI plugin.",
  ),
  template: templateSchema.describe("The template to clone: exactly one of `id`, `name` and `tags`."),
  nodes: z
    .array(word("pve1"))
    .min(1, "must not be empty")
    .optional()
    .describe("The nodes to place VMs on. Default: each one that has the template and the storages."),
  cores: whole(1, 1024).describe("Cores per socket."),
  sockets: whole(1, 16).default(1).describe("CPU sockets."),
  memoryMiB: whole(16, 2 ** 24).describe("Memory."),
  cpuType: word("host").optional().describe("The CPU model, such as `host` or `x86-64-v3`. Default: the template's."),
  instanceType: word("m1.large")
    .optional()
    .describe("The SMBIOS SKU, which becomes the Node's instance type label. Default: such as `4VCPU-8GB`."),
  clone: cloneSchema.prefault({}).describe("How the template is cloned."),
  rootDisk: rootDiskSchema.optional().describe("Grows the root disk. Default: the template's size."),
  dataDisks: listUpTo(16, dataDiskSchema)
    .optional()
    .describe("Empty disks, in the template's first free SCSI slots. They are deleted with the VM."),
  networks: networksSchema
    .optional()
    .describe("The NICs, from `net0` on. They replace the template's. Default: the template's, each with DHCP."),
  pciDevices: listUpTo(16, pciDeviceSchema)
    .optional()
    .describe("Host devices, from `hostpci0` on. They replace the template's. Default: the template's."),
  isoStorage: storageSchema.describe(
    "A storage with content `iso` for the user data. Use one that holds nothing else.",
  ),
  pool: poolSchema.optional().describe("The resource pool that VMs join."),
  startOnBoot: z.boolean().optional().describe("Starts the VM when its node boots. Default: as the template has it."),
  ha: z.boolean().default(false).describe("Makes each VM an HA resource. Its disks and ISO must be on shared storage."),
  vmTags: listUpTo(32, vmTagSchema)
    .optional()
    .describe("Your own Proxmox tags, beside the template's and the driver's."),
  vmidRange: vmidRangeSchema
    .default(DEFAULT_VMID_RANGE)
    .describe(
      "Where VMIDs come from. With static addresses it has one VMID for each address. Without, keep it at most half full.",
    ),
  memoryOvercommitPercent: whole(0, 1000)
    .optional()
    .describe(
      "How much of a node's memory its guests may be given in all. `0` turns the check off. Default: all but the host's reserve, which is 5 % and at least 2 GiB.",
    ),
  providerIDFormat: z
    .enum(["vmid", "uuid"])
    .default("vmid")
    .describe("For new VMs: `proxmox://<region>/<vmid>`, or `proxmox://<SMBIOS UUID>` for capmox mode."),
  tags: z
    .record(z.string(), z.string())
    .check(hasOwnerKeys)
    .refine((tags) => Buffer.byteLength(JSON.stringify(tags)) <= MAX_TAGS_BYTES, {
      error: `must be at most ${MAX_TAGS_BYTES} bytes as JSON`,
    })
    .describe(
      `One key \`${CLUSTER_PREFIX}*\` and one \`${ROLE_PREFIX}*\` mark the cluster's VMs and become Proxmox tags. The whole map goes into the VM's description.`,
    ),
});

export const specSchema = fieldsSchema.check(
  onceValid(({ networks, vmidRange }: Spec) => pairingFaults(networks, vmidRange)),
);

/** Whose VMs a class is about, and where they are. Only the region and the two owner keys are required. */
export const basicsSchema = z
  .object({
    region: regionSchema,
    tags: z.record(z.string(), z.unknown()).check(hasOwnerKeys),
    vmidRange: vmidRangeSchema.catch(DEFAULT_VMID_RANGE),
    isoStorage: storageSchema.optional().catch(undefined),
    pool: poolSchema.optional().catch(undefined),
    ha: z.boolean().catch(false),
    networks: z.array(z.object({ ipv4: z.unknown().optional(), ipv6: z.unknown().optional() })).catch([]),
  })
  .transform(({ tags, networks, ...place }) => {
    const keyFor = (prefix: string): string => Object.keys(tags).find((key) => key.startsWith(prefix)) ?? "";
    const hasStaticAddresses = networks.some(({ ipv4, ipv6 }) => ipv4 ?? ipv6);
    return { ...place, hasStaticAddresses, cluster: keyFor(CLUSTER_PREFIX), role: keyFor(ROLE_PREFIX) };
  });

export function instanceTypeOf({ instanceType, cores, sockets, memoryMiB }: Spec): string {
  return instanceType ?? `${cores * sockets}VCPU-${Math.floor(memoryMiB / 1024)}GB`;
}

export type Spec = z.output<typeof fieldsSchema>;
export type Basics = z.output<typeof basicsSchema> & { namespace: string };
