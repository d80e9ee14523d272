/** Writes docs/reference/ and images.yaml from the source. */
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { generatedFiles, REFERENCE_FOLDER } from "./reference/files.js";

const root = join(import.meta.dirname, "..");
const files = await generatedFiles();
await rm(join(root, REFERENCE_FOLDER), { recursive: true, force: true });
await mkdir(join(root, REFERENCE_FOLDER), { recursive: true });
for (const [path, text] of files) await writeFile(join(root, path), text);
