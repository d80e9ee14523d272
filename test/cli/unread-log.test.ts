import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, inject, it, onTestFinished, vi } from "vitest";
import { requestFor } from "../../src/conformance/requests.js";
import { connectDriver } from "../../src/driver/grpc/client.js";
import { folderWith, objects } from "./command.js";

const CALLS = 100;
const until = (condition: () => boolean) => vi.waitUntil(condition, { timeout: 60_000, interval: 10 });

/** As a container runtime or the bridge hands one down. */
function blockingPipe() {
  const path = join(folderWith(), "fifo");
  execFileSync("mkfifo", [path]);
  const descriptor = openSync(path, "r+");
  onTestFinished(() => closeSync(descriptor));
  return descriptor;
}

/** A driver that has logged 2 MB to `stderr`, of which nothing has been read. */
async function flooded(stderr: number | "pipe") {
  const socket = join(folderWith(), "s");
  const command = [inject("command"), "serve", "--listen", `unix:${socket}`];
  const child = spawn(process.execPath, command, { stdio: ["ignore", "ignore", stderr] });
  onTestFinished(() => void child.kill("SIGKILL"));
  await until(() => existsSync(socket));
  const driver = connectDriver(`unix:${socket}`);
  onTestFinished(() => driver.close());
  // The socket's file is there a moment before it takes connections.
  await vi.waitFor(() => driver.metrics(), { timeout: 60_000 });
  const request = requestFor({ name: "x".repeat(20_000), provider: "Typo", providerSpec: {}, zone: "", secret: {} });
  for (let count = 0; count < CALLS; count++) {
    await expect(driver.listMachines(request)).rejects.toMatchObject({ code: "InvalidArgument" });
  }
  const dropped = async () => Number(/^mcm_driver_dropped_log_lines_total (\d+)$/m.exec(await driver.metrics())?.[1]);
  return { child, socket, dropped };
}

it.each([
  ["a blocking pipe", blockingPipe],
  ["Node's own pipe", () => "pipe" as const],
])("serves on, counts dropped lines and obeys SIGTERM while nobody reads %s", async (_, pipe) => {
  const { child, dropped } = await flooded(pipe());
  expect(await dropped()).toBeGreaterThan(0);
  child.kill("SIGTERM");
  expect(await once(child, "exit")).toEqual([0, null]);
});

it("gives a late reader every line that it has not counted as dropped, even while it ends", async () => {
  const { child, socket, dropped } = await flooded("pipe");
  const lost = await dropped();
  child.kill("SIGTERM");
  await until(() => !existsSync(socket));
  const lines = objects(await text(child.stderr as Readable));
  expect(lines.filter(({ operation }) => operation)).toHaveLength(CALLS - lost);
});
