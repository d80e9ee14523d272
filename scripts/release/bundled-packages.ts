import { readFile } from "node:fs/promises";
import { join } from "node:path";

/** The `packages` of package-lock.json, by the folder in which each is installed. */
export type LockedPackages = Record<string, { name?: string; version?: string; license?: string; integrity?: string }>;

export interface BundledPackage {
  name: string;
  version: string;
  license?: string;
  integrity?: string;
}

/** The line with which scripts/notices.ts begins each package's notice: `name version (licence)`. */
const HEADING = /(?<=^|\n-{80}\n)(\S+) (\d+\.\d+\.\d\S*) \(.*\)(?=\n|$)/g;

/**
 * The npm packages that have code in these bundles. package.json cannot tell, since the bundler takes them from
 * devDependencies and leaves out what is not imported. Each bundle's licence file has the bundler's own list.
 */
export async function bundledPackages(folders: string[], locked: LockedPackages): Promise<BundledPackage[]> {
  const found = new Set<string>();
  for (const folder of folders) {
    const file = join(folder, "THIRD-PARTY-LICENSES.txt");
    const headings = [...(await readFile(file, "utf8")).matchAll(HEADING)];
    if (headings.length === 0) throw new Error(`${file} names no package`);
    for (const [, name, version] of headings) found.add(`${name}@${version}`);
  }
  const known = new Map<string, BundledPackage>();
  for (const [path, entry] of Object.entries(locked)) {
    const { name = path.replace(/^.*node_modules\//, ""), version = "", license, integrity } = entry;
    known.set(`${name}@${version}`, { name, version, license, integrity });
  }
  return [...found].sort().map((id) => {
    const one = known.get(id);
    if (!one) throw new Error(`the bundle has code from ${id}, which package-lock.json does not list`);
    return one;
  });
}
