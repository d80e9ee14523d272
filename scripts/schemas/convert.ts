import { createHash } from "node:crypto";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { SchemaSource } from "./sources.js";

/**
 * Converts the vendors' files, which lie in `downloads` under their own names, and returns the paths that it wrote.
 * It writes nothing unless every file has the expected checksum.
 */
export async function convertSchemas(
  sources: readonly SchemaSource[],
  downloads: string,
  folder: string,
): Promise<string[]> {
  const results = new Map<string, string>();
  for (const source of sources) {
    const text = await readVerified(join(downloads, basename(source.path)), source);
    results.set(join(folder, source.target), source.convert(text));
  }
  for (const [path, text] of results) {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text);
  }
  return [...results.keys()];
}

async function readVerified(file: string, { repository, commit, path, sha256 }: SchemaSource): Promise<string> {
  const bytes = await readFile(file);
  const found = createHash("sha256").update(bytes).digest("hex");
  if (found !== sha256) {
    throw new Error(`${file} is not ${path} of ${repository} at ${commit}: its SHA-256 is ${found}, not ${sha256}`);
  }
  return bytes.toString("utf8");
}
