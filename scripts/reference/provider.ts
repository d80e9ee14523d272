import type * as z from "zod";
import { jsonSchemaOf } from "../../src/cli/schema.js";
import { classTagsSchema } from "../../src/driver/input.js";
import type { ProviderEntry } from "../../src/kit/module.js";
import { type Field, fieldsOf } from "./fields.js";
import { code, page, table } from "./markdown.js";

export async function providerPage({ name, load }: ProviderEntry): Promise<string> {
  const module = await load();
  const fields = (schema: z.ZodType): Field[] => fieldsOf(jsonSchemaOf(schema));
  const confidential = ["userData", ...module.confidentialKeys];
  const tags = fields(classTagsSchema(module));
  return page(
    `${name} reference`,
    `For a MachineClass with ${code(`provider: ${name}`)}. ${code(`mcm-driver schema ${name.toLowerCase()}`)} prints the providerSpec as JSON Schema.`,
    "## providerSpec",
    "A field that is marked as required is needed wherever its parent is given.",
    table(
      ["Field", "Type", "Required", "Meaning"],
      fields(module.specSchema).map((one) => [code(one.path), one.type, mark(one.required), one.description]),
    ),
    "## Secret",
    "The data of `secretRef`, overlaid by that of `credentialsSecretRef`. A confidential value appears in no log or error.",
    table(
      ["Key", "Required", "Confidential", "Meaning"],
      fields(module.secretSchema).map(({ path, required, description }) => [
        code(path),
        mark(required),
        mark(confidential.includes(path)),
        description,
      ]),
    ),
    "## Class tags",
    tags.length > 0 ? `Keys of ${code(["providerSpec", ...module.tagsPath].join("."))}.` : "None.",
    table(
      ["Tag", "Value", "Meaning"],
      tags.map(({ path, type, description }) => [code(path), type, description]),
    ),
  );
}

function mark(on: boolean): string {
  return on ? "yes" : "";
}
