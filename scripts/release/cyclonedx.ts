/** The little of CycloneDX 1.6 that it takes to list npm packages in a software bill of materials (SBOM). */
import type { BundledPackage } from "./bundled-packages.js";

export interface Sbom {
  components?: object[];
  [field: string]: unknown;
}

export function emptySbom({ name, version, license }: BundledPackage): Sbom {
  const component = { type: "application", name, version, licenses: [{ expression: license }] };
  return { bomFormat: "CycloneDX", specVersion: "1.6", version: 1, metadata: { component } };
}

export function withPackages(sbom: Sbom, packages: BundledPackage[]): Sbom {
  return { ...sbom, components: [...(sbom.components ?? []), ...packages.map(componentOf)] };
}

function componentOf({ name, version, license, integrity }: BundledPackage): object {
  const purl = `pkg:npm/${name.replace("@", "%40")}@${encodeURIComponent(version)}`;
  const sha512 = integrity?.match(/^sha512-(\S+)/)?.[1];
  return {
    "bom-ref": purl,
    type: "library",
    name,
    version,
    purl,
    ...(license && { licenses: [{ expression: license }] }),
    // Of the package's archive, as npm downloads it.
    ...(sha512 && { hashes: [{ alg: "SHA-512", content: Buffer.from(sha512, "base64").toString("hex") }] }),
  };
}
