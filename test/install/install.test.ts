/** Each way to get the command, tried outside the checkout. It needs git and an npm registry. */
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { cp, mkdir, mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it } from "vitest";

const checkout = join(import.meta.dirname, "../..");
const NPM_FLAGS = ["--prefer-offline", "--no-audit", "--no-fund"];

/** `npm run` lends its own project's folder and programs to what it starts, and a git hook its repository. */
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_config_local_prefix|GIT_)/.test(name))),
  PATH: process.env.PATH?.split(delimiter)
    .filter((folder) => !folder.startsWith(join(checkout, "node_modules")))
    .join(delimiter),
};

async function exec(cwd: string, program: string, ...args: string[]) {
  return (await promisify(execFile)(program, args, { cwd, env })).stdout;
}

let scratch: string;
/** The working tree as one commit, so that changes are tried before they are committed. */
let repository: string;

beforeAll(async () => {
  scratch = await mkdtemp(join(tmpdir(), "mcm-driver-install-"));
  repository = join(scratch, "repository");
  const files = (await exec(checkout, "git", "ls-files", "-coz", "--exclude-standard")).split("\0");
  for (const file of files.filter((one) => one && existsSync(join(checkout, one)))) {
    await cp(join(checkout, file), join(repository, file));
  }
  const settings = ["user.name=test", "user.email=test@example.com", "commit.gpgsign=false"];
  await exec(repository, "git", "init", "-q");
  await exec(repository, "git", "add", "-A");
  await exec(repository, "git", ...settings.flatMap((setting) => ["-c", setting]), "commit", "-qm", "Snapshot");
});

afterAll(() => rm(scratch, { recursive: true, force: true }));

function expectDemo(output: string) {
  expect(output).toContain("ResourceExhausted");
  expect(output).toMatch(/volumes created/i);
}

describe.concurrent("installation", () => {
  it("gives npx mcm-driver after npm ci, and a tarball that runs without the clone", async () => {
    const clone = join(scratch, "clone");
    const prefix = join(scratch, "global");
    await exec(scratch, "git", "clone", "-q", repository, clone);
    await exec(clone, "npm", "ci", ...NPM_FLAGS);
    expect(await exec(clone, "npx", "--offline", "mcm-driver", "--help")).toContain("Usage: mcm-driver");

    await exec(clone, "npm", "pack", "--pack-destination", scratch);
    await rm(clone, { recursive: true });
    const [tarball] = (await readdir(scratch)).filter((name) => name.endsWith(".tgz"));
    await exec(scratch, "npm", "install", "--global", "--prefix", prefix, `./${tarball}`, ...NPM_FLAGS);
    expectDemo(await exec(scratch, join(prefix, "bin/mcm-driver"), "demo"));
  });

  it("gives the command from a git URL", async () => {
    const project = join(scratch, "project");
    await mkdir(project);
    await writeFile(join(project, "package.json"), "{}");
    await exec(project, "npm", "install", `git+${pathToFileURL(repository)}`, ...NPM_FLAGS);
    expectDemo(await exec(project, join(project, "node_modules/.bin/mcm-driver"), "demo"));
  });
});
