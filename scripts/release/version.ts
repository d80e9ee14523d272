/** The files other than npm's own that carry the version and are not generated, and how each gets a new one. */

const UNRELEASED = /^## Unreleased$/m;

export const VERSIONED_FILES: Record<string, (text: string, version: string) => string> = {
  "charts/mcm-driver/Chart.yaml": (text, version) => text.replace(/^(version|appVersion): .*$/gm, `$1: ${version}`),
  "CHANGELOG.md": changelogWithVersion,
};

/** A prerelease, such as 1.0.0-rc.1, leaves the changes under "Unreleased" for the release that follows it. */
function changelogWithVersion(text: string, version: string): string {
  if (!UNRELEASED.test(text)) throw new Error(`CHANGELOG.md has no "## Unreleased" section to describe ${version}`);
  return version.includes("-") ? text : text.replace(UNRELEASED, `## ${version}`);
}
