import { describe, expect, it } from "vitest";
import * as z from "zod";
import { fieldsOf } from "../../scripts/reference/fields.js";
import { code, table } from "../../scripts/reference/markdown.js";
import { providers } from "../../src/cli/registry.js";
import { jsonSchemaOf } from "../../src/cli/schema.js";
import { classTagsSchema } from "../../src/driver/input.js";

describe("the reference", () => {
  it("has a row for each field, however it is nested", () => {
    const schema = z.object({
      disks: z
        .array(z.object({ size: z.int().describe("GB.") }))
        .nullish()
        .describe("Disks."),
      mode: z.enum(["a", "b"]).default("a").describe("Mode."),
      tags: z.record(z.string(), z.string()).describe("Tags."),
    });
    expect(fieldsOf(jsonSchemaOf(schema))).toEqual([
      { path: "disks", type: "list of object", required: false, description: "Disks." },
      { path: "disks[].size", type: "integer", required: true, description: "GB." },
      { path: "mode", type: "`a` or `b`", required: false, description: "Mode. Default: `a`." },
      { path: "tags", type: "map of string", required: true, description: "Tags." },
    ]);
  });

  it("keeps a description inside its cell", () => {
    expect(table(["A"], [[`a|b\n<c> ${code("<d>")}`]])).toBe("| A |\n|---|\n| a\\|b &lt;c> `<d>` |");
  });

  it.each(providers)("describes every field, key and tag of $name", async ({ load }) => {
    const module = await load();
    const [spec = [], secret = [], tags = []] = [module.specSchema, module.secretSchema, classTagsSchema(module)].map(
      (schema) => fieldsOf(jsonSchemaOf(schema)),
    );
    expect(spec.length).toBeGreaterThan(0);
    const bare = [...spec, ...secret, ...tags].filter(({ description }) => !description).map(({ path }) => path);
    expect(bare.filter((path) => !["apiVersion", "kind", "spec"].includes(path))).toEqual([]);
  });
});
