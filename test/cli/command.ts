/** Runs the bundled command as a user would, in a folder and an environment of its own. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { inject, onTestFinished } from "vitest";

export interface RunOptions {
  cwd?: string;
  env?: Record<string, string>;
  input?: string;
  /** Default: the bundle of the source under test. */
  command?: string;
}

/** A folder with these files, removed after the test. */
export function folderWith(files: Record<string, string | Buffer> = {}): string {
  const folder = mkdtempSync(join(tmpdir(), "cli-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Descriptor 3 is a connected socket, as the bridge passes one. Arguments in a string are split at spaces. */
export function start(args: string | string[], { cwd = folderWith(), env, input, command }: RunOptions = {}) {
  const words = typeof args === "string" ? args.split(" ").filter(Boolean) : args;
  const child = spawn(process.execPath, [command ?? inject("command"), ...words], {
    cwd,
    env: { HOME: cwd, TERM: "xterm-256color", ...env },
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  child.stdin.on("error", () => {}).end(input);
  const ended = once(child, "close").then(([status]) => ({ status: status as number | null, ...output }));
  return { child, output, ended };
}

export function run(args: string | string[], options?: RunOptions) {
  return start(args, options).ended;
}

/** Starts `serve`, and waits for the log line that holds its addresses. */
export async function serve(flags: string, options?: RunOptions) {
  const started = start(`serve ${flags}`, options);
  while (!started.output.stderr.includes('"listening"}\n')) {
    const early = await Promise.race([started.ended, once(started.child.stderr, "data").then(() => undefined)]);
    if (early) throw new Error(`serve ended: ${early.stderr}`);
  }
  const listening = objects(started.output.stderr).find(({ msg }) => msg === "listening");
  return { ...started, ...(listening as { address: string; metrics: string; period: string }) };
}

export function objects(text: string) {
  return text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** The number of the first line that holds `part`. */
export function lineOf(text: string, part: string): number {
  return text.split("\n").findIndex((line) => line.includes(part)) + 1;
}
