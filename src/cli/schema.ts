import * as z from "zod";
import type { ProviderEntry } from "../kit/module.js";
import { print } from "./output/print.js";
import { providers } from "./registry.js";
import { chooseProvider } from "./usage.js";

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** What a user may write. Rules across fields have no JSON Schema; `check` applies them. */
export function jsonSchemaOf(schema: z.ZodType): JsonSchema {
  return z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
}

export async function printSchema(typed: string): Promise<void> {
  const entries = new Map(providers.map((entry) => [entry.name.toLowerCase(), entry]));
  const entry = entries.get(chooseProvider(typed, [...entries.keys()])) as ProviderEntry;
  const { $schema, ...rest } = jsonSchemaOf((await entry.load()).specSchema);
  print(JSON.stringify({ $schema, title: `The providerSpec of a MachineClass for ${entry.name}`, ...rest }, null, 2));
}
