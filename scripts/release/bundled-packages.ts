import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";

/** The `packages` of package-lock.json, by the folder in which each is installed. */
export type LockedPackages = Record<string, { name?: string; version?: string; license?: string; integrity?: string }>;

export interface BundledPackage {
  name: string;
  version: string;
  license?: string;
  integrity?: string;
}

/**
 * The innermost package folder in a path, and the package's name. A name never starts with a dot: such a folder comes
 * from a package's own source map, which points outside the package.
 */
const PACKAGE_FOLDER = /(?:node_modules\/.*)?node_modules\/((?:@[^/]+\/)?[^/.@][^/]*)(?=\/)/;

/**
 * The npm packages that have code in a bundle, by its source maps. package.json cannot tell: the bundler takes the
 * packages from devDependencies, and leaves out what is not imported.
 */
export async function bundledPackages(folder: string, locked: LockedPackages): Promise<BundledPackage[]> {
  const found = new Map<string, BundledPackage>();
  for (const source of await sourcesOf(folder)) {
    const [path, folderName] = PACKAGE_FOLDER.exec(source) ?? [];
    if (!path || !folderName) continue;
    const { name = folderName, version, license, integrity } = locked[path] ?? {};
    if (!version) throw new Error(`the bundle has code from ${path}, which package-lock.json does not list`);
    found.set(`${name}@${version}`, { name, version, license, integrity });
  }
  return [...found].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, one]) => one);
}

async function sourcesOf(folder: string): Promise<string[]> {
  const files = await readdir(folder, { recursive: true });
  const scripts = files.filter((file) => /\.[cm]?js$/.test(file));
  if (scripts.length === 0) throw new Error(`${folder} has no JavaScript`);
  const sources: string[] = [];
  for (const script of scripts) {
    if (!files.includes(`${script}.map`)) throw new Error(`${script} has no source map, so its packages are unknown`);
    sources.push(...JSON.parse(await readFile(join(folder, `${script}.map`), "utf8")).sources);
  }
  return sources;
}
