/** The providerSpec of stackitcloud/machine-controller-manager-provider-stackit. */
import * as z from "zod";
import { valueAt } from "../../support/json.js";
import { acrossFields, listUpTo, wholeNumber } from "../shared/fields.js";

export const LABEL_VALUE = /^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$/;
export const LABEL_VALUE_RULE = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end";

/** The API takes lower case only. */
export const uuid = z
  .guid({ error: ({ code }) => (code === "invalid_format" ? "must be a UUID" : undefined) })
  .toLowerCase();

const region = z.string().regex(/^[a-z0-9]+$/, "must be a region such as eu01");

const labelKey = z
  .string()
  .regex(
    /^[A-Za-z0-9]([-A-Za-z0-9_./]{0,61}[A-Za-z0-9])?$/,
    "a key must be at most 63 letters, digits, '-', '_', '.' and '/', with a letter or digit at each end",
  )
  .refine((key) => !key.startsWith("stackit-"), "keys that start with stackit- are reserved");

const metadata = z.record(
  z
    .string()
    .regex(/^[-A-Za-z0-9_:. ]{1,255}$/, "a key must be at most 255 letters, digits, spaces, '-', '_', ':' and '.'"),
  z
    .unknown()
    .refine(
      (value) => typeof value !== "string" || /^[^\n]{0,255}$/u.test(value),
      "must be one line of at most 255 characters",
    ),
);

/** Each entry can cost a request. */
const MAX_ENTRIES = 64;

const networking = z
  .strictObject({
    networkId: uuid.optional().describe("The network in which each server gets a new NIC."),
    nicIds: listUpTo(MAX_ENTRIES, uuid)
      .optional()
      .describe(`At most ${MAX_ENTRIES} existing NICs to attach. Only one machine can use them.`),
  })
  .refine(({ networkId, nicIds }) => !networkId !== !nicIds, "must have either networkId or nicIds");

const bootVolume = z.strictObject({
  size: wholeNumber()
    .min(0, "must not be negative")
    .optional()
    .describe("In GB. Required for a volume that is made from an image."),
  performanceClass: z.string().nullish().describe("Such as `storage_premium_perf4`. Default: STACKIT's."),
  deleteOnTermination: z
    .boolean()
    .optional()
    .describe("Whether the volume is deleted with its server. Default: true, but false for an existing volume."),
  source: z
    .strictObject({
      type: z.enum(["image", "volume", "snapshot"]).describe("The kind of thing that `id` names."),
      id: uuid.describe("The image, volume or snapshot."),
    })
    .optional()
    .describe("What the server boots from. Required unless `imageId` is set."),
});

const hasSource = acrossFields((spec, refuse) => {
  if (!spec.imageId && !valueAt(spec, "bootVolume", "source"))
    refuse("is required unless bootVolume.source is set", "imageId");
});

const hasSize = acrossFields((spec, refuse) => {
  const type = valueAt(spec, "bootVolume", "source", "type") ?? (spec.imageId && "image");
  if (spec.bootVolume && type === "image" && !valueAt(spec, "bootVolume", "size"))
    refuse("is required for a boot volume that is made from an image", "bootVolume", "size");
});

export const specSchema = z
  .strictObject({
    region: region.describe("Such as `eu01`."),
    machineType: z
      .string()
      .regex(/^[A-Za-z0-9][-A-Za-z0-9._]{0,126}$/, "must be a machine type such as c2i.2")
      .describe("Such as `c2i.2`."),
    imageId: uuid.optional().describe("The image to boot. Required unless `bootVolume.source` is set."),
    bootVolume: bootVolume.optional().describe("The root disk, made together with the server."),
    networking: networking.describe("Either `networkId` or `nicIds`."),
    allowedAddresses: z
      .array(z.union([z.cidrv4(), z.cidrv6()], "must be a CIDR such as 100.96.0.0/11"))
      .optional()
      .describe("CIDRs that the server may send from: the pod networks."),
    securityGroups: listUpTo(MAX_ENTRIES, z.string().min(1))
      .optional()
      .describe(`IDs or names of at most ${MAX_ENTRIES} security groups.`),
    volumes: listUpTo(MAX_ENTRIES, uuid)
      .optional()
      .describe(`At most ${MAX_ENTRIES} existing volumes to attach. They are never deleted.`),
    availabilityZone: z
      .string()
      .regex(/^[a-z0-9]+-(\d+|m)$/, "must be a zone such as eu01-1 or eu01-m")
      .optional()
      .describe("Such as `eu01-1`. Default: the metro zone, `eu01-m`."),
    keypairName: z
      .string()
      .regex(/^[A-Za-z0-9@._-]{1,127}$/, "must be at most 127 letters, digits, '@', '.', '_' and '-'")
      .optional()
      .describe("An SSH key pair of the service account."),
    affinityGroup: uuid.optional().describe("The affinity group that the server joins."),
    serviceAccountMails: z
      .array(z.email("must be an e-mail address"))
      .max(1, "must have at most one entry")
      .optional()
      .describe("The service account that the server acts as."),
    agent: z
      .strictObject({ provisioned: z.boolean().optional().describe("Whether to install it. Default: the image's.") })
      .optional()
      .describe("The STACKIT server agent."),
    labels: z
      .record(labelKey, z.string().regex(LABEL_VALUE, `must be ${LABEL_VALUE_RULE}`))
      .optional()
      .describe("Labels of the server. Class tags (`mcm-driver.*`) go here."),
    metadata: metadata
      .optional()
      .describe("Metadata of the server. Keys have no `/`. A key or value has at most 255 characters."),
    userData: z.string().optional().describe("Replaces the Secret's user data, and so gets no bootstrap token."),
  })
  .check(hasSource, hasSize);

export type Spec = z.output<typeof specSchema>;

/** Only the region is required. */
export const basicsSchema = z.object({
  region,
  networking: networking.catch({}),
  allowedAddresses: specSchema.shape.allowedAddresses.catch(undefined),
  labels: z.record(z.string(), z.unknown()).catch({}),
  bootVolume: z
    .object({
      deleteOnTermination: z.boolean().optional().catch(undefined),
      source: z
        .object({ type: z.string(), id: uuid.optional().catch(undefined) })
        .optional()
        .catch(undefined),
    })
    .optional()
    .catch(undefined),
});

export type Basics = z.output<typeof basicsSchema>;

/** Whether the class boots from a volume that was there before the server, and so is its user's. */
export function bootsFromExisting({ bootVolume }: Pick<Basics, "bootVolume">): boolean {
  return bootVolume?.source?.type === "volume";
}

export function deletesBootVolume(spec: Pick<Basics, "bootVolume">): boolean {
  return spec.bootVolume?.deleteOnTermination ?? !bootsFromExisting(spec);
}
