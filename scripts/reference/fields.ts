/** Flattens a JSON Schema into one row for each field. */
import type { JsonSchema } from "../../src/cli/schema.js";
import { code } from "./markdown.js";

export interface Field {
  path: string;
  type: string;
  /** Within its parent. */
  required: boolean;
  description: string;
}

export function fieldsOf(schema: JsonSchema, prefix = ""): Field[] {
  return formsOf(schema).flatMap((form) => {
    if (isSchema(form.items)) return fieldsOf(form.items, `${prefix}[]`);
    return Object.entries(form.properties ?? {}).flatMap(([key, child]) => {
      if (!isSchema(child)) return [];
      const path = prefix ? `${prefix}.${key}` : key;
      const field = { path, type: typeOf(child), required: !!form.required?.includes(key), description: textOf(child) };
      return [field, ...fieldsOf(child, path)];
    });
  });
}

/** A union's members, without `null`, which counts as absent. */
function formsOf(schema: JsonSchema): JsonSchema[] {
  const members = schema.anyOf ?? schema.oneOf;
  return members ? members.flatMap(formsOf) : schema.type === "null" ? [] : [schema];
}

function typeOf(schema: JsonSchema): string {
  const names = formsOf(schema).flatMap((form) => {
    const values = form.enum ?? (form.const === undefined ? undefined : [form.const]);
    if (values) return values.map((value) => code(String(value)));
    if (form.type === "array") return isSchema(form.items) ? `list of ${typeOf(form.items)}` : "list";
    if (form.type !== "object") return [form.type ?? "any"].flat().filter((type) => type !== "null");
    if (form.properties) return "object";
    return isSchema(form.additionalProperties) ? `map of ${typeOf(form.additionalProperties)}` : "map";
  });
  return [...new Set(names)].join(" or ");
}

function textOf(schema: JsonSchema): string {
  const forms = [schema, ...formsOf(schema)];
  const description = forms.find((form) => form.description)?.description ?? "";
  const fallback = forms.find((form) => form.default !== undefined)?.default;
  if (fallback === undefined || typeof fallback === "object" || /default/i.test(description)) return description;
  return `${description} Default: ${code(String(fallback))}.`.trim();
}

function isSchema(value: unknown): value is JsonSchema {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
