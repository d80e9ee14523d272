import * as z from "zod";
import { acrossFields, wholeNumber } from "../../kit/index.js";

const CLUSTER_PREFIX = "kubernetes.io-cluster-";
const ROLE_PREFIX = "kubernetes.io-role-";
export const MIN_VMID = 100;
export const MAX_VMID = 999_999_999;
const DEFAULT_VMID_RANGE = { start: 100_000, end: 999_999 };

const PVE_TAG = /^[a-z0-9_][a-z0-9_+.-]*$/i;
const PVE_TAG_RULE = "must be letters, digits, '_', '+', '.' and '-', and start with a letter, a digit or '_'";
/** The tags go into the VM's description, which may have 8192 characters, beside the ownership marks. */
const MAX_TAGS_BYTES = 6000;

function whole(min: number, max: number): z.ZodNumber {
  const rule = `must be from ${min} to ${max}`;
  return wholeNumber().min(min, rule).max(max, rule);
}

/** Names end up in `key=value,...` strings, so none may hold a comma or an equals sign. */
function word(example: string): z.ZodString {
  return z.string().regex(/^\w[\w.-]{0,63}$/, `must be up to 64 letters, digits, '_', '.' and '-', such as ${example}`);
}

const vmid = whole(MIN_VMID, MAX_VMID);

const regionSchema = word("r1");
const storageSchema = word("local-lvm");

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
    format: z
      .enum(["raw", "qcow2", "vmdk"])
      .optional()
      .describe("The format of a full clone's disks on a file storage."),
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

const networkSchema = z.strictObject({
  bridge: word("vmbr0").describe("A bridge or an SDN VNet."),
  vlan: whole(1, 4094).optional().describe("The VLAN tag."),
  mtu: whole(1, 65_520).optional().describe("The MTU of a virtio NIC. `1` takes the bridge's."),
  model: z.enum(["virtio", "e1000", "e1000e", "rtl8139", "vmxnet3"]).default("virtio").describe("The NIC's model."),
  firewall: z.boolean().default(false).describe("Puts the NIC behind the Proxmox firewall."),
});

export const specSchema = z.strictObject({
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
  networks: z
    .array(networkSchema)
    .min(1, "must not be empty")
    .max(32, "must have at most 32 entries")
    .optional()
    .describe("The NICs, from `net0` on. They replace the template's. Default: the template's."),
  isoStorage: storageSchema.describe(
    "A storage with content `iso` for the user data. Use one that holds nothing else.",
  ),
  pool: z
    .string()
    .regex(/^[\w.-]+(\/[\w.-]+){0,2}$/, "must be a pool's ID, such as k8s or k8s/workers")
    .optional()
    .describe("The resource pool that VMs join."),
  vmidRange: vmidRangeSchema.default(DEFAULT_VMID_RANGE).describe("Where VMIDs come from. Keep it at most half full."),
  memoryOvercommitPercent: whole(0, 1000)
    .default(100)
    .describe("How much of a node's memory its guests may be given in all. `0` turns the check off."),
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

/** Whose VMs a class is about, and where they are. Only the region and the two owner keys are required. */
export const basicsSchema = z
  .object({
    region: regionSchema,
    tags: z.record(z.string(), z.unknown()).check(hasOwnerKeys),
    vmidRange: vmidRangeSchema.catch(DEFAULT_VMID_RANGE),
    isoStorage: storageSchema.optional().catch(undefined),
  })
  .transform(({ tags, ...place }) => {
    const keyFor = (prefix: string): string => Object.keys(tags).find((key) => key.startsWith(prefix)) ?? "";
    return { ...place, cluster: keyFor(CLUSTER_PREFIX), role: keyFor(ROLE_PREFIX) };
  });

export type Spec = z.output<typeof specSchema>;
export type Basics = z.output<typeof basicsSchema> & { namespace: string };
