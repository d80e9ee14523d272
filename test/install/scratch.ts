/** Runs programs outside the checkout, as a user without it would. */
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";

const checkout = join(import.meta.dirname, "../..");
export const NPM_FLAGS = ["--prefer-offline", "--no-audit", "--no-fund"];

/** `npm run` lends its own project's folder and programs to what it starts, a git hook its repository, Vitest its run. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_config_local_prefix|GIT_|VITEST|NODE_PATH)/.test(name)),
  ),
  PATH: process.env.PATH?.split(delimiter)
    .filter((folder) => !folder.startsWith(join(checkout, "node_modules")))
    .join(delimiter),
};

export async function exec(cwd: string, program: string, ...args: string[]) {
  return (await promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 })).stdout;
}

/** Makes the working tree one commit of a new repository, so that changes are tried before they are committed. */
export async function snapshot(repository: string) {
  const files = (await exec(checkout, "git", "ls-files", "-coz", "--exclude-standard")).split("\0");
  for (const file of files.filter((one) => one && existsSync(join(checkout, one)))) {
    await cp(join(checkout, file), join(repository, file));
  }
  const settings = ["user.name=test", "user.email=test@example.com", "commit.gpgsign=false"];
  await exec(repository, "git", "init", "-q");
  await exec(repository, "git", "add", "-A");
  await exec(repository, "git", ...settings.flatMap((setting) => ["-c", setting]), "commit", "-qm", "Snapshot");
}
