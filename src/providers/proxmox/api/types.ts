/** What we read of Proxmox's answers. Its types are loose: unset keys are absent, and numbers may come as text. */
import * as z from "zod";

const amount = z.coerce.number().optional();
const flag = z.coerce.number().default(0).transform(Boolean);

function list(separator: RegExp): z.ZodType<string[], string | undefined> {
  return z
    .string()
    .default("")
    .transform((text) => text.toLowerCase().split(separator).filter(Boolean));
}

/** `vmid`, `node`, `type`, `tags`, `lock` and `pool` are live. The rest is sampled, and may be a former holder's of the VMID. */
export const guestSchema = z.object({
  type: z.enum(["qemu", "lxc"]),
  vmid: z.coerce.number(),
  node: z.string(),
  tags: list(/[;,\s]/),
  lock: z.string().optional(),
  /** Shown only to a login with Pool.Audit on it. */
  pool: z.string().optional(),
  name: z.coerce.string().optional(),
  status: z.string().optional(),
  template: flag,
  maxmem: amount,
});

export const nodeSchema = z.object({
  node: z.string(),
  status: z.string().default("unknown"),
  maxcpu: amount,
  maxmem: amount,
  mem: amount,
});

export const storageSchema = z.object({
  storage: z.string(),
  node: z.string(),
  status: z.string().default("unknown"),
  plugintype: z.string().default(""),
  content: list(/,/),
  shared: flag,
  maxdisk: amount,
  disk: amount,
});

export const configSchema = z
  .looseObject({ digest: z.string() })
  .transform(
    (config): Config => Object.fromEntries(Object.entries(config).map(([key, value]) => [key, String(value)])),
  );

export const interfacesSchema = z.object({
  result: z.array(
    z.object({
      "hardware-address": z.string().default(""),
      "ip-addresses": z.array(z.object({ "ip-address": z.string() })).default([]),
    }),
  ),
});

export const powerSchema = z
  .object({ status: z.enum(["running", "stopped"]), ha: z.object({ managed: flag }).optional() })
  .transform(({ status, ha }) => ({ running: status === "running", inHa: ha?.managed ?? false }));

/** Each entry of `map` is one device, as `node=…,path=…`. */
export const mappingSchema = z.object({ id: z.string(), map: z.array(z.string()).default([]) });

/** Only `allowed-tags` is shown without Sys.Audit on `/`. It has each tag in use that the login may set. */
export const tagPolicySchema = z.object({
  "allowed-tags": z.array(z.string()).default([]),
  "registered-tags": z.array(z.string()).default([]),
  "user-tag-access": z.object({ "user-allow": z.string().optional() }).optional(),
});

export type Power = z.output<typeof powerSchema>;
export type Mapping = z.output<typeof mappingSchema>;
export type TagPolicy = z.output<typeof tagPolicySchema>;
export type Guest = z.output<typeof guestSchema>;
export type Node = z.output<typeof nodeSchema>;
export type Storage = z.output<typeof storageSchema>;
export type GuestInterface = z.output<typeof interfacesSchema>["result"][number];
export type Config = Readonly<Record<string, string>>;

/** One look at `/cluster/resources`. */
export interface Cluster {
  /** When the request began. */
  seenAt: number;
  nodes: Node[];
  guests: Map<number, Guest>;
  /** One entry for each node that has the storage. */
  storages: Storage[];
}

export function isOffline({ nodes }: Cluster, name: string): boolean {
  return nodes.some(({ node, status }) => node === name && status === "offline");
}

export function storageAt({ storages }: Cluster, node: string, id: string | undefined): Storage | undefined {
  return storages.find((one) => one.node === node && one.storage === id);
}

export interface VmAddress {
  node: string;
  vmid: number;
}

export interface StorageAddress {
  node: string;
  storage: string;
}

export interface Volume {
  volid: string;
  size: number;
  /** In seconds since the epoch. */
  ctime?: number | undefined;
}
