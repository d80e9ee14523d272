/**
 * Writes the manifests of `simulate`. The first line has a hash of the rest, and an existing file is replaced only if
 * its hash matches, so that no file which a user wrote or edited is lost.
 */
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { fingerprint } from "../../support/fingerprint.js";
import { MAX_FILE_BYTES } from "../files.js";
import { reasonOf, UsageError } from "../usage.js";

export function writeSampleFile(file: string, manifests: string): void {
  try {
    const existing = statSync(file, { throwIfNoEntry: false });
    // An empty file, as mktemp makes one, or a pipe can be written to without losing anything.
    const size = existing?.isFile() ? existing.size : 0;
    if (size > MAX_FILE_BYTES || (size > 0 && !isUnchanged(readFileSync(file)))) {
      throw new Error(
        "it exists, and simulate did not write it or it has been edited since; remove it, or name another",
      );
    }
    writeFileSync(file, sealed(manifests), { mode: 0o600 });
  } catch (caught) {
    throw new UsageError(`cannot write ${file}: ${reasonOf(caught)}`);
  }
}

function sealed(manifests: string): string {
  return `# mcm-driver simulate replaces this file, unless it is edited (${fingerprint(manifests).slice(0, 16)})\n${manifests}`;
}

function isUnchanged(bytes: Buffer): boolean {
  const text = new TextDecoder().decode(bytes).replaceAll("\r\n", "\n");
  return text === sealed(text.slice(text.indexOf("\n") + 1));
}
