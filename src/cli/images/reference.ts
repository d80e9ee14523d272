/** References to an OCI image. */
import { UsageError } from "../usage.js";

export interface Image {
  repository: string;
  /** In the form that Gardener's image vector uses: a tag, a digest, or both with `@` between them. */
  tag: string;
}

const MAX_REPOSITORY_LENGTH = 255;
const HOST = /^[a-zA-Z0-9][a-zA-Z0-9.-]*(:\d{1,5})?$/;
const PATH_PART = /^[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*$/;
const TAG = /^(\w[\w.-]{0,127}(@sha256:[0-9a-f]{64})?|sha256:[0-9a-f]{64})$/;

export function parseImage(repository: string, tag: string): Image {
  const faults = [];
  if (!isRepository(repository)) {
    faults.push("--repository must be like registry.example.com/path/image: in lower case, with no scheme and no tag");
  }
  if (!TAG.test(tag))
    faults.push("--tag must be TAG, sha256:DIGEST or TAG@sha256:DIGEST, with 64 hex digits as DIGEST");
  if (faults.length > 0) throw new UsageError(faults.join("\n"));
  return { repository, tag };
}

export function referenceOf({ repository, tag }: Image): string {
  return `${repository}${tag.startsWith("sha256:") ? "@" : ":"}${tag}`;
}

function isRepository(text: string): boolean {
  if (text.length > MAX_REPOSITORY_LENGTH) return false;
  const parts = text.split("/");
  return parts.every((part, index) => PATH_PART.test(part) || (index === 0 && parts.length > 1 && HOST.test(part)));
}
