/** The request bodies that the API accepts, following its OpenAPI document. */
import * as z from "zod";
import { parseJson } from "../../support/json.js";
import { ApiError } from "./model.js";

const id = z.string().regex(/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/);
/** The document's pattern for keys has no "/", but STACKIT's own provider sends such keys. */
const labelKey = z.string().regex(/^(?!stackit-)(?=.{1,63}$)([A-Za-z0-9][-A-Za-z0-9_./]*)?[A-Za-z0-9]$/);
const labelValue = z.string().regex(/^(?=.{0,63}$)(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$/);
const metadataKey = z.string().regex(/^[-a-zA-Z0-9_:. ]{1,255}$/);
const metadataValue = z.unknown().refine((value) => typeof value !== "string" || /^.{0,255}$/u.test(value));

export const createServerBody = z.object({
  name: z.hostname().max(63),
  machineType: z.string(),
  availabilityZone: z.string().optional(),
  imageId: id.optional(),
  bootVolume: z
    .object({
      size: z.int().optional(),
      performanceClass: z.string().optional(),
      deleteOnTermination: z.boolean().default(false),
      source: z.object({ type: z.string(), id }).optional(),
    })
    .optional(),
  networking: z.union([z.strictObject({ networkId: id }), z.strictObject({ nicIds: z.array(id) })]),
  securityGroups: z.array(z.string()).default([]),
  volumes: z.array(id).default([]),
  keypairName: z.string().optional(),
  affinityGroup: id.optional(),
  labels: z.record(labelKey, labelValue).default({}),
  metadata: z.record(metadataKey, metadataValue).optional(),
  userData: z.base64().optional(),
});
export type CreateServerBody = z.output<typeof createServerBody>;

export const updateNicBody = z.object({
  allowedAddresses: z.array(z.union([z.cidrv4(), z.cidrv6(), z.ipv4(), z.ipv6()])).optional(),
});

export const updateVolumeBody = z.object({
  name: z.string().max(127).optional(),
  labels: z.record(labelKey, labelValue.nullable()).default({}),
});

export const updateAttachmentBody = z.object({ deleteOnTermination: z.boolean().optional() });

export async function readBody<T>(request: Request, schema: z.ZodType<T>): Promise<T> {
  const result = schema.safeParse(parseJson(await request.text()));
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const detail = `Error at "/${issue?.path.join("/")}": ${issue?.message}`;
  throw new ApiError(400, `request body has an error: doesn't match schema: ${detail}`);
}
