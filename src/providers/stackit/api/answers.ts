/** The fields that we read from the IaaS API's responses. */
import * as z from "zod";

function listOf<S extends z.ZodType>(item: S): z.ZodType<z.output<S>[]> {
  return z.object({ items: z.array(item) }).transform(({ items }) => items);
}

const labels = z
  .record(z.string(), z.string().nullable())
  .nullish()
  .transform((all) => all ?? {});

export const server = z.object({
  id: z.string(),
  name: z.string(),
  status: z.string().default("CREATING"),
  powerStatus: z.string().nullish(),
  errorMessage: z.string().nullish(),
  createdAt: z.string().default(""),
  availabilityZone: z.string().nullish(),
  launchedAt: z.string().nullish(),
  volumes: z.array(z.string()).nullish(),
  labels,
  bootVolume: z.object({ id: z.string().nullish(), deleteOnTermination: z.boolean().nullish() }).nullish(),
});
export const servers = listOf(server);
export type Server = z.output<typeof server>;

export const nic = z.object({
  id: z.string(),
  networkId: z.string(),
  name: z.string().nullish(),
  status: z.string().nullish(),
  device: z.string().nullish(),
  ipv4: z.string().nullish(),
  ipv6: z.string().nullish(),
  allowedAddresses: z.array(z.string()).nullish(),
});
export const nics = listOf(nic);
export type Nic = z.output<typeof nic>;

export const volume = z.object({
  id: z.string(),
  name: z
    .string()
    .nullish()
    .transform((name) => name ?? ""),
  labels,
  status: z.string(),
  size: z.number().nullish(),
  createdAt: z.string().nullish(),
  serverId: z.string().nullish(),
});
export const volumes = listOf(volume);
export type Volume = z.output<typeof volume>;

export const attachment = z.object({ volumeId: z.string(), deleteOnTermination: z.boolean().nullish() });
export const attachments = listOf(attachment);
export type Attachment = z.output<typeof attachment>;

export const machineTypes = listOf(z.object({ name: z.string(), vcpus: z.number(), ram: z.number() }));
export type MachineType = z.output<typeof machineTypes>[number];

export const image = z.object({ status: z.string().nullish(), minDiskSize: z.number().nullish() });
export const identified = z.object({ id: z.string() });
export const named = listOf(z.object({ id: z.string().nullish(), name: z.string().nullish() }));
export const zones = listOf(z.string().transform((name) => ({ name })));

export const quotas = z
  .object({ quotas: z.record(z.string(), z.object({ limit: z.number(), usage: z.number() })) })
  .transform((answer) => answer.quotas);
