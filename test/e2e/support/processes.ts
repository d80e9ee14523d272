import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

export const ROOT = join(import.meta.dirname, "../../..");

export type Variables = Record<string, string | undefined>;

/** Runs a command in the project's root and returns its standard output. */
export async function run(command: string, args: string[], env: Variables = {}): Promise<string> {
  const options = { cwd: ROOT, env: { ...process.env, ...env }, maxBuffer: 2 ** 26 };
  return (await promisify(execFile)(command, args, options)).stdout.trim();
}

export interface Running {
  pid: number;
  /** Standard output and standard error so far. */
  log(): string;
  /** The exit status, or the signal's name. It settles once the process's children have let go of its output too. */
  exited: Promise<number | string>;
  hasExited(): boolean;
  stop(signal?: NodeJS.Signals): Promise<number | string>;
}

export function start(command: string, args: string[], env: Variables = {}): Running {
  const child = spawn(command, args, { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  let log = "";
  const append = (text: unknown): void => {
    log += text;
  };
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", append);
  child.on("error", append);
  const exited = new Promise<number | string>((resolve) =>
    child.on("close", (status, signal) => resolve(status ?? `${signal}`)),
  );
  return {
    pid: child.pid ?? Number.NaN,
    log: () => log,
    exited,
    hasExited: () => child.exitCode !== null || child.signalCode !== null,
    stop(signal: NodeJS.Signals = "SIGTERM"): Promise<number | string> {
      child.kill(signal);
      return exited;
    },
  };
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export interface WaitOptions {
  timeoutMs?: number;
  intervalMs?: number;
  /** What to add to the error when the time is up. */
  report?: () => Promise<string>;
}

type Falsy = undefined | null | false | 0 | "";

/** Looks until `look` returns something truthy. `what` completes "gave up waiting for …". */
export async function waitFor<T>(
  what: string,
  look: () => Promise<T | Falsy> | T | Falsy,
  { timeoutMs = 240_000, intervalMs = 250, report }: WaitOptions = {},
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const found = await look();
    if (found) return found;
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}\n${(await report?.()) ?? ""}`);
    await sleep(intervalMs);
  }
}
