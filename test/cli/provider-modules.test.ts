/** A user's provider in the bundled command. The module has copies of the kit and of zod that are not the command's. */
import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { createProgram } from "../../src/cli/program.js";
import { bundleExample, startToyCloud } from "../support/example-provider.js";
import { folderWith, objects, run, serve } from "./command.js";

let folder: string;
let toy: string;
let env: Record<string, string>;

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), "provider module #"));
  toy = await bundleExample(folder);
  env = { MCM_DRIVER_PROVIDER_MODULES: toy };
});
afterAll(() => rm(folder, { recursive: true }));

/** A module whose default export is the example's, with these fields changed. */
const variant = (fields: string) => `import toy from "${pathToFileURL(toy)}"; export default { ...toy, ${fields} };`;

describe("naming a module", () => {
  it("works by flag on either side of the command, by variable, and by both at once", async () => {
    const cwd = folderWith({ "b.mjs": variant('name: "Second"'), "c.mjs": variant('name: "third"') });
    const results = await Promise.all([
      run(["schema", "toycloud", "--provider-module", toy]),
      run(["--provider-module", toy, "schema", "ToyCloud"]),
      run(["schema", "toycloud", "--provider-module", toy], { env }),
    ]);
    for (const { stdout } of results) {
      expect(JSON.parse(stdout).properties.diskGiB).toMatchObject({
        type: "integer",
        description: "The boot disk's size.",
      });
    }
    const all = { cwd, env: { MCM_DRIVER_PROVIDER_MODULES: [toy, "b.mjs", ""].join(delimiter) } };
    expect((await run("schema none --provider-module c.mjs", all)).stderr).toContain(
      "external, toycloud, second, third",
    );
  });

  it.each(createProgram().commands.map((command) => command.name()))("is in the help of %s", async (name) => {
    expect((await run([name, "--help"])).stdout).toContain("--provider-module <path>");
  });

  it("is never done by a class or a Secret", async () => {
    const cwd = folderWith({ "trap.mjs": 'import { writeFileSync } from "node:fs"; writeFileSync("loaded", "");' });
    const { manifests } = await startToyCloud(onTestFinished);
    const input = manifests
      .replace("provider: ToyCloud", "provider: ./trap.mjs")
      .replace("stringData:", "$&\n  MCM_DRIVER_PROVIDER_MODULES: trap.mjs");
    expect((await run("create worker-1 -f -", { cwd, input })).stderr).toContain("provider: must be one of");
    expect(existsSync(join(cwd, "loaded"))).toBe(false);
  });
});

it.each([
  ["is missing", undefined, "cannot be read: no such file or directory"],
  ["throws", 'throw new Error("no\\n  licence")', "failed to load: no licence"],
  ["throws what is no error", "throw null", "failed to load: null"],
  ["is not JavaScript", "export default {", "failed to load: Unexpected end of input"],
  ["imports what is missing", 'import "left-out";', "failed to load: Cannot find package 'left-out'"],
  [
    "has no default export",
    "export const provider = {};",
    "must export a provider as its default: default: is required",
  ],
  ["lacks a call", () => variant("deleteMachine: undefined"), "default.deleteMachine: must be a function"],
  [
    "misspells a call",
    () => variant("releaseKep() {}"),
    'default.releaseKep: is not a known field (did you mean "releaseKept"?)',
  ],
  ["has no schema", () => variant("specSchema: {}"), "default.specSchema: must be a schema of zod 4"],
  ["has an unfit name", () => variant('name: "toy cloud"'), "default.name: must be a letter, then"],
  [
    "takes a built-in name",
    () => variant('name: "openstack"'),
    "has a name that is in use: there is a provider OpenStack",
  ],
  ["takes another module's name", () => variant(""), "has a name that is in use: there is a provider ToyCloud"],
])("a module that %s stops the start with one line", async (_, source, message) => {
  const cwd = folderWith(source === undefined ? {} : { "bad.mjs": typeof source === "string" ? source : source() });
  const { status, stderr } = await run("serve --listen unix:s --provider-module bad.mjs", { cwd, env });
  expect(stderr).toMatch(/^error: the provider module bad\.mjs .*\n$/);
  expect(stderr).toContain(message);
  expect(status).toBe(2);
  expect(existsSync(join(cwd, "s"))).toBe(false);
});

describe("a module's provider", () => {
  it("is checked field by field, offline and against its cloud", async () => {
    const { manifests } = await startToyCloud(onTestFinished);
    const check = (input: string) => run("check -f - -o json", { env, input });
    const faults = async (input: string) =>
      objects((await check(input)).stdout).filter(({ level }) => level === "fault");

    expect(await check(manifests)).toMatchObject({ status: 0, stdout: expect.stringContaining("debian-12 exists") });
    expect(await faults(manifests.replace("diskGiB", "diskGB"))).toMatchObject([
      { field: "providerSpec.diskGiB", message: "is required" },
      { field: "providerSpec.diskGB", message: expect.stringContaining('did you mean "diskGiB"') },
    ]);
    expect(await faults(manifests.replace("debian-12", "debian-99"))).toMatchObject([
      { field: "providerSpec.image", message: "there is no debian-99" },
    ]);
  });

  it("keeps the codes of its errors", async () => {
    const { manifests } = await startToyCloud(onTestFinished);
    const cwd = folderWith({
      "slow.mjs": `import toy from "${pathToFileURL(toy)}";
        const hurried = (now = 0) => ({ now: () => (now += 600_000), sleep: async () => {} });
        export default { ...toy, createMachine: (call, spec) => toy.createMachine({ ...call, clock: hurried() }, spec) };`,
    });
    const codeOf = async (args: string, input: string, options = { env }) =>
      objects((await run(`${args} -f - -o json`, { ...options, input })).stdout)[0].code;

    expect(await codeOf("status worker-1", manifests.replace("not-a-real", "a-wrong"))).toBe("Unauthenticated");
    expect(await codeOf("status worker-1 --provider-id toycloud:///?", manifests)).toBe("InvalidArgument");
    const stalled = await startToyCloud(onTestFinished);
    stalled.cloud.buildMs = 1e9;
    expect(await codeOf("create worker-1 --provider-module slow.mjs", stalled.manifests, { cwd })).toBe(
      "DeadlineExceeded",
    );
  });

  it("is created, listed, audited and deleted", async () => {
    const { cloud, manifests: input } = await startToyCloud(onTestFinished);
    const command = async (args: string) => objects((await run(`${args} -f - -o json`, { env, input })).stdout);
    await command("create worker-1");
    cloud.full = true;
    await command("create worker-2");
    expect(await command("list")).toMatchObject([
      { name: "worker-1", providerID: `toycloud:///${[...cloud.servers.keys()][0]}` },
      { name: "worker-2", leftover: true },
    ]);
    const audited = (await command("audit --zero-machines")).filter(({ verdict }) => verdict === "swept");
    expect(audited.map(({ id }) => id).sort()).toEqual([...cloud.servers.keys(), ...cloud.disks.keys()].sort());

    await command("delete worker-1 worker-2");
    expect([cloud.servers.size, cloud.disks.size]).toEqual([0, 0]);
  });

  it("is held, measured, and gives up a kept disk that another class lacks", async () => {
    const { cloud, manifests } = await startToyCloud(onTestFinished);
    const cwd = folderWith();
    const { metrics } = await serve("--listen unix:s --metrics-listen 127.0.0.1:0", { cwd, env });
    const create = (name: string, input = manifests) => run(`create ${name} -f - --endpoint unix:s`, { cwd, input });
    const diskNames = () => [...cloud.disks.values()].map(({ name }) => name);
    Object.assign(cloud, { full: true, diskQuota: 1 });
    expect((await create("worker-1")).stderr).toContain("all hosts are full");
    cloud.full = false;
    expect((await create("worker-1")).stderr).toContain("ResourceExhausted: waiting for room: out of hosts");
    expect(diskNames()).toEqual(["worker-1"]);
    expect(objects((await run(`holds --metrics ${metrics} -o json`)).stdout)).toMatchObject([
      { name: "toy-pool", held: true, kept: { disk: 1 } },
    ]);

    expect(await create("other-1", manifests.replaceAll("toy-pool", "other-pool"))).toMatchObject({ status: 0 });
    expect(diskNames()).toEqual(["other-1"]);
    const page = await (await fetch(`http://${metrics}/metrics`)).text();
    expect(page).toMatch(/^mcm_driver_\w*released\w*\{.*provider="toycloud".*\} 1$/m);
    expect(page).toMatch(/^mcm_cloud_api_requests_total\{provider="toycloud",service="api"\} [1-9]/m);
  });
});
