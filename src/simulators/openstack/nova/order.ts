/** The schema of `POST /servers`, which depends on the microversion. */
import * as z from "zod";

const text = z.string().min(1).max(255);
const flag = z.union([z.boolean(), z.stringbool()]);
export const ServerMetadata = z.record(z.string().regex(/^[a-zA-Z0-9\-_:. ]{1,255}$/), z.string().max(255));

const Mapping = z.strictObject({
  boot_index: z.coerce.number().optional(),
  uuid: text,
  source_type: z.enum(["image", "volume"]),
  destination_type: z.enum(["volume", "local"]).optional(),
  volume_size: z.coerce.number().int().min(1).optional(),
  delete_on_termination: flag.optional(),
  volume_type: text.optional(),
});
export type Mapping = z.infer<typeof Mapping>;

const Nics = z.array(z.strictObject({ uuid: z.string().optional(), port: z.guid().nullish() }));

const Fields = z.strictObject({
  name: text,
  flavorRef: text,
  imageRef: z.union([z.literal(""), z.guid()]).optional(),
  key_name: text.optional(),
  availability_zone: text.optional(),
  metadata: ServerMetadata.optional(),
  security_groups: z.array(z.strictObject({ name: text })).optional(),
  networks: Nics.optional(),
  user_data: z.base64().max(65535).optional(),
  config_drive: flag.optional(),
  block_device_mapping_v2: z.array(Mapping).optional(),
  description: z.string().max(255).nullish(),
  tags: z
    .array(z.string().regex(/^[^,/]{1,60}$/))
    .max(50)
    .optional(),
});

const Order = z.strictObject({
  server: Fields,
  "os:scheduler_hints": z.object({ group: z.guid().optional() }).optional(),
});
export type ServerOrder = z.infer<typeof Order>;

const schemas = new Map<number, z.ZodType<ServerOrder>>();

export function serverOrderAt(version: number): z.ZodType<ServerOrder> {
  const schema = schemas.get(version) ?? (Order.extend({ server: fieldsAt(version) }) as z.ZodType<ServerOrder>);
  schemas.set(version, schema);
  return schema;
}

function fieldsAt(version: number): z.ZodType {
  const { description, tags, ...shape } = Fields.shape;
  return z.strictObject({
    ...shape,
    ...(version >= 19 && { description }),
    ...(version >= 37 && { networks: Nics }),
    ...(version >= 52 && { tags }),
    ...(version < 67 && { block_device_mapping_v2: z.array(Mapping.omit({ volume_type: true })).optional() }),
  });
}
