/** Versions as OCM's schemas have them: semantic, with an optional `v`, and with minor and patch optional. */
import { UsageError } from "../usage.js";
import type { Edit, Place } from "./place.js";
import type { Image } from "./reference.js";

const NUMBER = "(0|[1-9]\\d*)";
const PRERELEASE_PART = "(?!0\\d+([.+]|$))[0-9A-Za-z-]+";
const BUILD_PART = "[0-9A-Za-z-]+";
const VERSION = new RegExp(
  `^v?${NUMBER}(\\.${NUMBER}){0,2}(-${PRERELEASE_PART}(\\.${PRERELEASE_PART})*)?(\\+${BUILD_PART}(\\.${BUILD_PART})*)?$`,
);
const SHORT_DIGEST_LENGTH = "sha256:".length + 12;

export function isVersion(text: string): boolean {
  return VERSION.test(text);
}

export function checkComponentVersion(text: string): void {
  if (isVersion(text)) return;
  throw new UsageError("--component-version must be like v1.55.0 or v1.55.0-swap.1, with no number that starts with 0");
}

/** Returns the image's tag if it is a version, and otherwise a pre-release of v0.0.0 that includes the tag. */
export function versionOf(image: Image): string {
  const tag = image.tag.replace(/@.*/, "");
  if (isVersion(tag)) return tag;
  const word = tag.startsWith("sha256:") ? tag.slice(0, SHORT_DIGEST_LENGTH) : `tag-${tag}`;
  return `v0.0.0-${word.replace(/[._:]/g, "-")}`;
}

/** Sets the version of a resource or a reference, and also in its `extraIdentity` if that repeats the version. */
export function updateVersion(element: Place, version: string): Edit[] {
  return [element.at("version"), element.at("extraIdentity", "version")]
    .filter(({ text }) => text === element.at("version").text)
    .flatMap((place) => place.update(version));
}
