import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { VERSIONED_FILES } from "../../scripts/release/version.js";
import { folderWith, run } from "./command.js";

const read = (path: string) => readFileSync(join(import.meta.dirname, "../..", path), "utf8");
const { version } = JSON.parse(read("package.json"));

describe("the version", () => {
  it("is the same everywhere, as `npm version` leaves it", async () => {
    const lock = JSON.parse(read("package-lock.json"));
    expect(lock).toMatchObject({ version, packages: { "": { version } } });
    expect(parse(read("charts/mcm-driver/Chart.yaml"))).toMatchObject({ version, appVersion: version });
    expect(new Set(parse(read("images.yaml")).images.map(({ tag }) => tag))).toEqual(new Set([`v${version}`]));
    expect((await run("--version")).stdout.trim()).toBe(version);
    // A prerelease gets no heading.
    const [, newest = version] = /^## (\d.*)$/m.exec(read("CHANGELOG.md")) ?? [];
    if (!version.includes("-")) expect(newest).toBe(version);
  });

  it("is set in both fields of the chart, and nothing else changes", () => {
    const path = "charts/mcm-driver/Chart.yaml";
    const changed = parse(VERSIONED_FILES[path](read(path), "9.8.7"));
    expect(changed).toEqual({ ...parse(read(path)), version: "9.8.7", appVersion: "9.8.7" });
  });

  it("names the changelog's unreleased section, unless it is a prerelease", () => {
    const withVersion = VERSIONED_FILES["CHANGELOG.md"];
    const changelog = "## Unreleased\n\nNew.\n\n## 1.0.0\n";
    expect(withVersion(changelog, "1.1.0")).toBe("## 1.1.0\n\nNew.\n\n## 1.0.0\n");
    expect(withVersion(changelog, "1.1.0-rc.1")).toBe(changelog);
    expect(() => withVersion("## 1.0.0\n", "1.1.0")).toThrow('no "## Unreleased" section');
  });
});

it.each([
  ["v1.1.0", "1.1.0", 0, ""],
  ["v1.2.0-rc.1", "1.2.0-rc.1", 0, ""],
  ["v1.2.0", "1.1.0", 1, "package.json has the version 1.1.0"],
  ["v1.2.0", "1.2.0", 1, 'no heading "## 1.2.0"'],
])("the release's check of the tag %s against the version %s exits with %i", (tag, version, status, message) => {
  const folder = folderWith({
    ".ci/release": read(".ci/release"),
    ".ci/tools.sh": read(".ci/tools.sh"),
    "package.json": JSON.stringify({ version }),
    "CHANGELOG.md": "## Unreleased\n\n## 1.1.0\n",
  });
  const result = spawnSync("bash", [join(folder, ".ci/release"), "check", tag], { encoding: "utf8" });
  expect(result).toMatchObject({ status, stderr: expect.stringContaining(message) });
});
