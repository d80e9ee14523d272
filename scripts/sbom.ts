/**
 * Prints a CycloneDX SBOM with the npm packages of bundles that were built from this checkout.
 * With `--base`, it adds the packages to that SBOM.
 */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import manifest from "../package.json" with { type: "json" };
import { bundledPackages } from "./release/bundled-packages.js";
import { emptySbom, withPackages } from "./release/cyclonedx.js";

const { values, positionals: bundles } = parseArgs({ options: { base: { type: "string" } }, allowPositionals: true });
if (bundles.length > 0) {
  const lock = JSON.parse(await readFile(join(import.meta.dirname, "../package-lock.json"), "utf8"));
  const sbom = values.base ? JSON.parse(await readFile(values.base, "utf8")) : emptySbom(manifest);
  console.log(JSON.stringify(withPackages(sbom, await bundledPackages(bundles, lock.packages)), null, 2));
} else {
  console.error("usage: tsx scripts/sbom.ts [--base SBOM_FILE] BUNDLE_FOLDER...");
  process.exitCode = 2;
}
