/**
 * Prints a CycloneDX SBOM with the npm packages of a bundle that was built from this checkout.
 * Given an SBOM too, it adds the packages to that one.
 */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import manifest from "../package.json" with { type: "json" };
import { bundledPackages } from "./release/bundled-packages.js";
import { emptySbom, withPackages } from "./release/cyclonedx.js";

const [bundle, base] = process.argv.slice(2);
if (bundle) {
  const lock = JSON.parse(await readFile(join(import.meta.dirname, "../package-lock.json"), "utf8"));
  const sbom = base ? JSON.parse(await readFile(base, "utf8")) : emptySbom(manifest);
  console.log(JSON.stringify(withPackages(sbom, await bundledPackages(bundle, lock.packages)), null, 2));
} else {
  console.error("usage: tsx scripts/sbom.ts BUNDLE_FOLDER [SBOM_FILE]");
  process.exitCode = 2;
}
