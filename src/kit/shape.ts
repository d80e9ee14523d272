/** Checks a user's provider, which no compiler of ours has seen, before the driver relies on it. */
import * as z from "zod";
import { assemble } from "./assemble.js";
import type { AnyProviderDefinition } from "./definition.js";
import type { ProviderEntry, ProviderModule } from "./module.js";
import { parseOrRefuse } from "./schema.js";

const call = z.custom((value) => typeof value === "function", "must be a function");
const schema = z.custom((value) => value instanceof z.ZodType, "must be a schema of zod 4");
const names = z.array(z.string());

/** Strict, since a misspelt `releaseKept`, or a hook of a later kit, would otherwise be ignored without a word. */
const definitionSchema = z.strictObject({
  // It becomes a label of the metrics and an argument of commands.
  name: z.string().regex(/^[a-z][a-z0-9-]{0,62}$/i, "must be a letter, then up to 62 letters, digits or '-'"),
  volumeID: call.optional(),
  specSchema: schema,
  basicsSchema: schema,
  secretSchema: schema,
  confidentialKeys: names,
  tagsPath: names,
  tagSchemas: z.record(z.string(), schema).optional(),
  holdsOnShortage: z.boolean().optional(),
  createReturnsEarly: z.boolean().optional(),
  reusesIDs: z.boolean().optional(),
  decodesLikeGo: z.strictObject({ twoSpellings: z.enum(["the last counts", "refused"]) }).optional(),
  variablesUsed: call.optional(),
  validate: call.optional(),
  readCredentials: call,
  accessOf: call.optional(),
  sizeOf: call.optional(),
  userDataOf: call.optional(),
  checkBeside: call.optional(),
  cloudOf: call.optional(),
  connect: call,
  createMachine: call,
  getMachineStatus: call,
  deleteMachine: call,
  previewDeletion: call,
  listMachines: call,
  audit: call.optional(),
  takeStock: call.optional(),
  releaseKept: call.optional(),
  check: call,
} satisfies Record<keyof AnyProviderDefinition, z.ZodType>);

/** Throws InvalidInput, with paths under `root`, unless `value` is a provider's definition. */
export function entryOf(value: unknown, root: string): ProviderEntry {
  parseOrRefuse(definitionSchema, value, [root]);
  const definition = value as AnyProviderDefinition;
  const module = assemble(definition);
  return { ...definition, load: async (): Promise<ProviderModule> => module };
}
