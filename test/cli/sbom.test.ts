import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, inject, it } from "vitest";
import { bundledPackages } from "../../scripts/release/bundled-packages.js";
import { withPackages } from "../../scripts/release/cyclonedx.js";
import { folderWith } from "./command.js";

const bundleOf = (...sources: string[]) =>
  folderWith({ "lib/main.js": "", "lib/main.js.map": JSON.stringify({ sources }) });

describe("the SBOM", () => {
  it("lists what the real bundle holds, and not the tools that built it", async () => {
    const { packages } = JSON.parse(readFileSync(join(import.meta.dirname, "../../package-lock.json"), "utf8"));
    const names = (await bundledPackages(dirname(inject("command")), packages)).map(({ name }) => name);
    expect(names).toEqual(expect.arrayContaining(["@grpc/grpc-js", "axios", "sonic-boom", "zod"]));
    expect(names).not.toContain("esbuild");
  });

  it("tells a nested copy of a package from the outer one", async () => {
    const locked = {
      "node_modules/@a/b": { version: "1.0.0" },
      "node_modules/@a/b/node_modules/c": { version: "2.0.0" },
      "node_modules/c": { version: "3.0.0" },
    };
    const bundle = bundleOf("../src/main.ts", "../node_modules/@a/b/node_modules/c/lib/index.js");
    expect(await bundledPackages(bundle, locked)).toEqual([{ name: "c", version: "2.0.0" }]);
  });

  it("fails rather than leave something out", async () => {
    await expect(bundledPackages(bundleOf("../node_modules/c/index.js"), {})).rejects.toThrow("does not list");
    await expect(bundledPackages(folderWith({ "main.js": "" }), {})).rejects.toThrow("main.js has no source map");
    await expect(bundledPackages(folderWith(), {})).rejects.toThrow("has no JavaScript");
  });

  it("adds the packages to what a scanner found", () => {
    const bundled = { name: "@a/b", version: "1.0.0", license: "MIT", integrity: "sha512-AAH/" };
    expect(withPackages({ specVersion: "1.6", components: [{ name: "libc6" }] }, [bundled])).toMatchObject({
      specVersion: "1.6",
      components: [
        { name: "libc6" },
        { purl: "pkg:npm/%40a/b@1.0.0", licenses: [{ expression: "MIT" }], hashes: [{ content: "0001ff" }] },
      ],
    });
  });
});
