/** Each way to get the package, tried outside the checkout. It needs git and an npm registry. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdir, mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { run, serve } from "../cli/command.js";
import { brokenLinks } from "../support/links.js";
import { exec, NPM_FLAGS, snapshot } from "./scratch.js";

let scratch: string;
let repository: string;
let tarball: string;

beforeAll(async () => {
  scratch = await mkdtemp(join(tmpdir(), "mcm-driver-install-"));
  repository = join(scratch, "repository");
  await snapshot(repository);

  const clone = join(scratch, "clone");
  await exec(scratch, "git", "clone", "-q", repository, clone);
  await exec(clone, "npm", "ci", ...NPM_FLAGS);
  expect(await exec(clone, "npx", "--offline", "mcm-driver", "--help")).toContain("Usage: mcm-driver");
  await exec(clone, "npm", "pack", "--pack-destination", scratch);
  await rm(clone, { recursive: true });
  tarball = join(
    scratch,
    (await readdir(scratch)).find((name) => name.endsWith(".tgz")),
  );
});

afterAll(() => rm(scratch, { recursive: true, force: true }));

/** A new project that has nothing but this package. */
async function projectWith(name: string, source: string) {
  const project = join(scratch, name);
  await mkdir(project);
  await writeFile(join(project, "package.json"), "{}");
  await exec(project, "npm", "install", source, ...NPM_FLAGS);
  return project;
}

async function expectDemo(command: string) {
  const output = await exec(scratch, command, "demo");
  expect(output).toContain("ResourceExhausted");
  expect(output).toMatch(/volumes created/i);
}

const importKit = (project: string) =>
  exec(project, "node", "--input-type=module", "-e", 'console.log(typeof (await import("mcm-driver/kit")).writeOnce)');

describe("the tarball", () => {
  it("gives a global command that runs without the clone", async () => {
    const prefix = join(scratch, "global");
    await exec(scratch, "npm", "install", "--global", "--prefix", prefix, tarball, ...NPM_FLAGS);
    await expectDemo(join(prefix, "bin/mcm-driver"));
  });

  it("installs only itself and zod, with a kit that loads and every page that its pages link to", async () => {
    const project = await projectWith("bare", tarball);
    const installed = await readdir(join(project, "node_modules"));
    expect(installed.filter((name) => !name.startsWith("."))).toEqual(["mcm-driver", "zod"]);
    expect(await importKit(project)).toBe("function\n");

    const root = join(project, "node_modules/mcm-driver");
    const pages = (await readdir(root, { recursive: true })).filter((file) => file.endsWith(".md"));
    expect(pages).toEqual(expect.arrayContaining(["README.md", "docs/adding-a-provider.md"]));
    expect(brokenLinks(root, pages)).toEqual([]);
    expect(await readFile(join(root, "dist/THIRD-PARTY-LICENSES.txt"), "utf8")).toMatch(
      /^axios \S+ \(MIT\)\n\n.*Copyright/m,
    );
  });
});

it("a git URL gives the command and the kit", async () => {
  const project = await projectWith("from-git", `git+${pathToFileURL(repository)}`);
  await expectDemo(join(project, "node_modules/.bin/mcm-driver"));
  expect(await importKit(project)).toBe("function\n");
});

describe("the example provider, with the tarball alone", () => {
  let cwd: string;

  beforeAll(async () => {
    cwd = join(scratch, "toycloud");
    await exec(scratch, "tar", "-xzf", tarball, "package/examples/provider");
    await cp(join(scratch, "package/examples/provider"), cwd, { recursive: true });
    await exec(cwd, "npm", "install", tarball, ...NPM_FLAGS);
    await exec(cwd, "npm", "run", "build");
  });

  /** The titles of the suite's cases, by their status. */
  async function conformance() {
    const report = join(cwd, "report.json");
    await rm(report, { force: true });
    const exit = await exec(cwd, "npm", "test", "--", "--reporter=json", `--outputFile=${report}`).then(
      () => 0,
      ({ code }) => code,
    );
    const cases = JSON.parse(await readFile(report, "utf8")).testResults[0].assertionResults;
    const titles = (wanted: string) => cases.filter(({ status }) => status === wanted).map(({ title }) => title);
    return { exit, passed: titles("passed"), failed: titles("failed") };
  }

  it("passes the conformance suite", async () => {
    const { exit, passed, failed } = await conformance();
    expect({ exit, failed }).toEqual({ exit: 0, failed: [] });
    expect(new Set(passed.map((title) => /^rule (\d+)/.exec(title)[1])).size).toBe(10);
  });

  it("fails the suite without its ownership check", async () => {
    const file = join(cwd, "src/ownership.ts");
    const source = await readFile(file, "utf8");
    onTestFinished(() => writeFile(file, source));
    await writeFile(file, source.replace(/function isOurs\(.*\{\n/, "$&  return true;\n"));
    const { exit, passed, failed } = await conformance();
    expect(exit).toBe(1);
    expect(failed).toEqual(
      expect.arrayContaining([
        expect.stringContaining("somebody else's server"),
        expect.stringContaining("another cluster"),
      ]),
    );
    expect(passed.length).toBeGreaterThan(failed.length);
  });

  it("keeps its disk through a shortage under serve, and then boots from it", async () => {
    const cloud = spawn(process.execPath, ["dist/cloud.mjs", "0"], { cwd });
    onTestFinished(() => void cloud.kill());
    const [url] = /http:\S+/.exec(await once(cloud.stdout, "data"));
    const api = async (path: string, method = "GET") =>
      (await fetch(url + path, { method, headers: { authorization: "Bearer not-a-real-secret" } })).json();
    const options = { cwd, command: join(cwd, "node_modules/.bin/mcm-driver") };
    await serve(
      "--listen unix:driver.sock --provider-module dist/provider.mjs --resource-exhausted-retry 1ms",
      options,
    );
    const input = (await readFile(join(cwd, "class.yaml"), "utf8")).replace("http://127.0.0.1:8642", url);
    const create = () => run("create worker-1 -f - --endpoint unix:driver.sock", { ...options, input });

    await api("/capacity/full", "PUT");
    expect((await create()).stderr).toMatch(/ResourceExhausted: .*all hosts are full/);
    const kept = await api("/disks");
    expect(kept).toMatchObject([{ name: "worker-1", used: false }]);
    expect((await create()).stderr).toMatch(/ResourceExhausted: .*all hosts are full/);
    expect(await api("/disks")).toEqual(kept);

    await api("/capacity/free", "PUT");
    expect(await create()).toMatchObject({ status: 0 });
    expect(await api("/servers")).toMatchObject([{ name: "worker-1", state: "running", diskId: kept[0].id }]);
    expect(await api("/disks")).toHaveLength(1);
  });
});
