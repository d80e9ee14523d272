/** How .ci/run treats the vendors' schemas. A stand-in for npm prints what it was asked to run. */
import { spawnSync } from "node:child_process";
import { chmodSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { readSchema } from "../contract/schema-folder.js";
import { folderWith } from "./command.js";

function runStep({ files = {}, env = {}, args = [] as string[], npmStatus = 0 }) {
  const folder = realpathSync(
    folderWith({
      "clone/.ci/contract": readFileSync(join(import.meta.dirname, "../../.ci/contract")),
      "bin/npm": `#!/bin/sh\necho "schemas=$MCM_DRIVER_SCHEMAS npm $*"\nexit ${npmStatus}\n`,
      ...files,
    }),
  );
  chmodSync(join(folder, "bin/npm"), 0o755);
  const options = { env: { PATH: `${folder}/bin:${process.env.PATH}`, ...env }, encoding: "utf8" } as const;
  return { folder, ...spawnSync("bash", [join(folder, "clone/.ci/contract"), ...args], options) };
}

describe("the contract step", () => {
  it("runs the rest of the suite when there is no schema folder, and says what it left out", () => {
    const { status, stdout } = runStep({});
    expect(status).toBe(0);
    expect(stdout).toMatch(/NOT RUN: .*need the vendors' schemas.*docs\/development\.md/s);
    expect(stdout).toContain("schemas= npm run test:contract -- --exclude");
  });

  it("still fails when that rest does", () => {
    expect(runStep({ npmStatus: 1 }).status).toBe(1);
  });

  it("runs the whole suite when the default folder exists, whatever is in it", () => {
    const { folder, stdout } = runStep({ files: { "shared/data/other": "" } });
    expect(stdout).toBe(`schemas=${folder}/shared/data npm run test:contract\n`);
  });

  it("runs the whole suite when the variable is set, even to a folder that does not exist", () => {
    const { stdout } = runStep({ env: { MCM_DRIVER_SCHEMAS: "/absent" }, files: { "shared/data/other": "" } });
    expect(stdout).toBe("schemas=/absent npm run test:contract\n");
  });

  it("repeats its notice for the last lines of the run, only if something was left out", () => {
    const args = ["--notice"];
    expect(runStep({ args })).toMatchObject({ status: 0, stdout: expect.stringMatching(/^(=== NOT RUN: .*\n)+$/) });
    expect(runStep({ args, files: { "shared/data/other": "" } })).toMatchObject({ status: 0, stdout: "" });
  });
});

describe("the contract suite", () => {
  afterEach(() => void vi.unstubAllEnvs());

  it("fails on a schema that is missing", () => {
    vi.stubEnv("MCM_DRIVER_SCHEMAS", folderWith());
    expect(() => readSchema("proxmox/api-schema.json")).toThrow(/api-schema\.json is missing.*development\.md/);
  });
});
