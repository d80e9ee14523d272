/** The `mcm-driver` command, in processes of its own. */
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { inject } from "vitest";
import type { RunningDriver } from "../../src/conformance/driver.js";
import { connectDriver } from "../../src/driver/grpc/client.js";
import { parseJson, valueAt } from "../../src/support/json.js";

/** Runs a command with `manifests` as its file and JSON as its output. */
export function runCommand(words: string[], manifests: string) {
  // biome-ignore lint/suspicious/noExplicitAny: each command prints objects of its own shape
  return new Promise<{ status: number | null; objects: any[]; stderr: string }>((resolve) => {
    const line = [inject("command"), ...words, "-f", "-", "-o", "json"];
    const child = execFile(process.execPath, line, { env: {} }, (_, stdout, stderr) =>
      resolve({ status: child.exitCode, objects: stdout.split("\n").filter(Boolean).map(parseJson), stderr }),
    );
    child.stdin?.end(manifests);
  });
}

/** Runs `mcm-driver serve`. Its `kill` is a real SIGKILL. */
export async function serve(): Promise<RunningDriver> {
  const line = [inject("command"), "serve", "--listen", "127.0.0.1:0", "--log-level", "debug"];
  const child = spawn(process.execPath, line, { env: {}, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "close");
  const logs: string[] = [];
  const address = await new Promise<string>((resolve, reject) => {
    createInterface({ input: child.stderr }).on("line", (text) => {
      logs.push(text);
      const entry = parseJson(text);
      if (valueAt(entry, "msg") === "listening") resolve(String(valueAt(entry, "address")));
    });
    exited.then(() => reject(new Error(`the driver ended before it listened: ${logs.join("\n")}`)), reject);
  });
  const api = connectDriver(address);

  async function end(signal: NodeJS.Signals) {
    child.kill(signal);
    await exited;
    await api.close();
  }

  return { api, logs, kill: () => end("SIGKILL"), close: () => end("SIGTERM") };
}
