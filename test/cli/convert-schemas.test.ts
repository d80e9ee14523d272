import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { convertSchemas } from "../../scripts/schemas/convert.js";
import { flattenProxmoxApi } from "../../scripts/schemas/proxmox.js";
import { SCHEMA_SOURCES } from "../../scripts/schemas/sources.js";
import { folderWith } from "./command.js";

const tree = [{ path: "/a", children: [{ path: "/a/{id}", info: { GET: { name: "read" }, PUT: { name: "set" } } }] }];
const downloads = { "apidata.js": `const apiSchema = ${JSON.stringify(tree)}\n;\n\n`, "iaas.json": '{"paths":{}}' };
/** The real sources, with the checksums of the files above. */
const sources = SCHEMA_SOURCES.map((source, index) => ({
  ...source,
  sha256: createHash("sha256").update(Object.values(downloads)[index]).digest("hex"),
}));

describe("the schema converter", () => {
  it("writes the files that the contract suite reads", async () => {
    const folder = folderWith();
    await convertSchemas(sources, folderWith(downloads), folder);
    const read = (path: string) => JSON.parse(readFileSync(join(folder, path), "utf8"));
    expect(read("proxmox/api-schema.json")).toEqual({
      "GET /a/{id}": { name: "read" },
      "PUT /a/{id}": { name: "set" },
    });
    expect(read("stackit/iaas-v2.openapi.json")).toEqual({ paths: {} });
  });

  it("writes nothing if one file has another checksum", async () => {
    const folder = folderWith();
    const converted = convertSchemas(sources, folderWith({ ...downloads, "iaas.json": "{}" }), folder);
    await expect(converted).rejects.toThrow(/iaas\.json is not .* its SHA-256 is 44136fa3/);
    expect(readdirSync(folder)).toEqual([]);
  });

  it.each(["const apiSchema = [String(1)];", "const apiSchema = []; String(1);"])("does not evaluate %s", (script) => {
    expect(() => flattenProxmoxApi(script)).toThrow();
  });

  it("uses the commits and checksums that the manual gives", () => {
    const page = readFileSync(join(import.meta.dirname, "../../docs/development.md"), "utf8");
    for (const { repository, commit, path, sha256, target } of SCHEMA_SOURCES) {
      for (const value of [repository, commit, path, sha256, target]) expect(page).toContain(value);
    }
  });
});
