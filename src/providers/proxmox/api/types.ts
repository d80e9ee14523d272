/** The fields that we read from Proxmox's responses. Unset keys are absent there, and numbers may come as strings. */
import * as z from "zod";

const amount = z.coerce.number().optional();
const flag = z.coerce.number().default(0).transform(Boolean);

function list(separator: RegExp): z.ZodType<string[], string | undefined> {
  return z
    .string()
    .default("")
    .transform((text) => text.toLowerCase().split(separator).filter(Boolean));
}

/**
 * A guest in the cluster's resource list. `vmid`, `node`, `type`, `tags`, `lock` and `pool` are always current. The
 * other fields are sampled periodically, and may still describe an earlier guest with the same VMID.
 */
export const guestSchema = z.object({
  type: z.enum(["qemu", "lxc"]),
  vmid: z.coerce.number(),
  node: z.string(),
  tags: list(/[;,\s]/),
  lock: z.string().optional(),
  /** Shown only to a user with Pool.Audit on that pool. */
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

/**
 * The datacenter's tag policy. Without Sys.Audit on `/`, Proxmox shows only `allowed-tags`, which lists the tags that
 * are in use and that we may set.
 */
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

/** One snapshot of `/cluster/resources`, the cluster's resource list. */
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
