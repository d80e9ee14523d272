import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { brokenLinks, resolves } from "../support/links.js";
import { folderWith } from "./command.js";

const ROOT = join(import.meta.dirname, "../..");
const filesOf = (...patterns: string[]) =>
  execFileSync("git", ["ls-files", "-coz", "--exclude-standard", "--", ...patterns], { cwd: ROOT, encoding: "utf8" })
    .split("\0")
    .filter(Boolean);

it("no page has a broken link", () => {
  const pages = filesOf("*.md");
  expect(pages).toContain("docs/capacity.md");
  expect(brokenLinks(ROOT, pages)).toEqual([]);
});

it("each page that a message, a comment or the chart names exists", () => {
  const named = filesOf("src", "bridge", "charts", "examples", "proto", "scripts", "Dockerfile", ".ci").flatMap(
    (file) => readFileSync(join(ROOT, file), "utf8").match(/\bdocs\/[\w/.-]+\.md(#[\w-]+)?/g) ?? [],
  );
  expect(named).toContain("docs/sidecar.md");
  expect(named.filter((target) => !resolves(ROOT, target))).toEqual([]);
});

it("the check notices a missing file and a missing heading", () => {
  const folder = folderWith({ "a.md": "# A `b`, c\n[1](#a-b-c) [2](#d) [3](b.md) [4](a.md#a-b-c) `[5](code)`" });
  expect(brokenLinks(folder, ["a.md"])).toEqual(["a.md: #d", "a.md: b.md"]);
});
