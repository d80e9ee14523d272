/** Where the vendors' API schemas come from. docs/development.md lists the same values, and a test compares the two. */
import { flattenProxmoxApi } from "./proxmox.js";

export interface SchemaSource {
  /** `owner/name` on GitHub. */
  repository: string;
  commit: string;
  /** The file's path in that repository. */
  path: string;
  /** The SHA-256 checksum of the unchanged file. */
  sha256: string;
  /** The path at which the contract suite expects the result, within `MCM_DRIVER_SCHEMAS`. */
  target: string;
  convert(text: string): string;
}

export const SCHEMA_SOURCES: readonly SchemaSource[] = [
  {
    repository: "proxmox/pve-docs",
    commit: "e5010dcea566a205770572cfbc5fe0af220d5077",
    path: "api-viewer/apidata.js",
    sha256: "dfbaf0b9eaf1a73884ad66f5a7d9a061be32a05df5dae4e5a812c8508d0afd30",
    target: "proxmox/api-schema.json",
    convert: (text) => `${JSON.stringify(flattenProxmoxApi(text), null, 1)}\n`,
  },
  {
    repository: "stackitcloud/stackit-api-specifications",
    commit: "b7d1b614138d667d378a5fd45e2a91539a7fb02e",
    path: "services/iaas/v2/iaas.json",
    sha256: "ba44476898964471413f32ba84fb899b707719fd8e0c4065494b1053a6f29760",
    target: "stackit/iaas-v2.openapi.json",
    convert: (text) => text,
  },
];

/** The address at which GitHub serves the file as it was at the pinned commit. */
export function downloadUrl({ repository, commit, path }: SchemaSource): string {
  return `https://raw.githubusercontent.com/${repository}/${commit}/${path}`;
}
