import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, inject, it } from "vitest";
import { bundledPackages } from "../../scripts/release/bundled-packages.js";
import { withPackages } from "../../scripts/release/cyclonedx.js";
import { folderWith } from "./command.js";

const bundleOf = (...notices: string[]) =>
  folderWith({ "THIRD-PARTY-LICENSES.txt": notices.join(`\n${"-".repeat(80)}\n`) });

describe("the SBOM", () => {
  it("lists each package that the real bundle's source maps name, and not the tools that built it", async () => {
    const { packages } = JSON.parse(readFileSync(join(import.meta.dirname, "../../package-lock.json"), "utf8"));
    const folder = dirname(inject("command"));
    const names = (await bundledPackages([folder], packages)).map(({ name }) => name);
    const mapped = readdirSync(folder)
      .filter((file) => file.endsWith(".map"))
      .flatMap((file) => JSON.parse(readFileSync(join(folder, file), "utf8")).sources)
      .flatMap((source) => /.*node_modules\/((?:@[^/]+\/)?[^/.@][^/]*)\//.exec(source)?.[1] ?? []);
    expect(mapped).toContain("axios");
    expect(names).toEqual(expect.arrayContaining([...new Set(mapped)]));
    expect(names).not.toContain("esbuild");
  });

  it("lists each bundled version once, whichever bundles hold it", async () => {
    const locked = {
      "node_modules/@a/b": { version: "1.0.0" },
      "node_modules/@a/b/node_modules/c": { version: "2.0.0" },
      "node_modules/c": { version: "3.0.0" },
    };
    const bundles = [bundleOf("c 2.0.0 (MIT)\n\nSee 4.0.0 (there)", "@a/b 1.0.0 (ISC)"), bundleOf("c 2.0.0 (MIT)")];
    expect(await bundledPackages(bundles, locked)).toEqual([
      { name: "@a/b", version: "1.0.0" },
      { name: "c", version: "2.0.0" },
    ]);
  });

  it("fails rather than leave something out", async () => {
    await expect(bundledPackages([bundleOf("c 1.0.0 (MIT)")], {})).rejects.toThrow("does not list");
    await expect(bundledPackages([bundleOf("Another layout")], {})).rejects.toThrow("names no package");
    await expect(bundledPackages([folderWith()], {})).rejects.toThrow("ENOENT");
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
