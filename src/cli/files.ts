import { createReadStream } from "node:fs";
import { MIB } from "../support/units.js";
import { reasonOf, UsageError } from "./usage.js";

/** Enough for a providerSpec and a Secret at their limits, twice, as `kubectl apply` keeps a copy in an annotation. */
export const MAX_FILE_BYTES = 8 * MIB;

/** The name of a file in messages. */
export function labelOf(file: string): string {
  return file === "-" ? "standard input" : file;
}

/** Reads a file, or standard input for `-`. It stops at the limit, so an endless stream is refused too. */
export async function readBytes(file: string, limit: number = MAX_FILE_BYTES): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === "-" ? process.stdin : createReadStream(file)) {
      size += chunk.length;
      if (size > limit) break;
      chunks.push(chunk);
    }
  } catch (caught) {
    throw new UsageError(`cannot read ${labelOf(file)}: ${reasonOf(caught)}`);
  }
  if (size > limit) {
    throw new UsageError(`${labelOf(file)}: is larger than the limit of ${limit / MIB} MiB`);
  }
  return Buffer.concat(chunks);
}

/**
 * Reads UTF-8 text, without a byte order mark. A lone CR becomes LF, because YAML counts it as a line break but the
 * parser does not.
 */
export async function readText(file: string, limit: number = MAX_FILE_BYTES): Promise<string> {
  const bytes = await readBytes(file, limit);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r(?!\n)/g, "\n");
  } catch {
    throw new UsageError(`${labelOf(file)}: is not UTF-8 text; save it as UTF-8`);
  }
}
