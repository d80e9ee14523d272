/** Runs a driver process against a simulator, which unlike the lab has capacity for thousands of machines. */
import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bundle } from "../scripts/bundle.js";
import type { DriverApi } from "../src/driver/api.js";
import { connectDriver } from "../src/driver/grpc/client.js";
import type { Simulator, SimulatorOptions } from "../src/simulators/shared/simulator.js";
import { systemClock } from "../src/support/clock.js";
import { sum } from "../src/support/sum.js";
import { start, waitFor } from "../test/e2e/support/processes.js";

const LATENCY_MS = 20;
/** The flags and variables with which the bridge starts the driver. */
const NODE_FLAGS = ["--optimize-for-size", "--max-semi-space-size=1", "--max-opt=1", "--no-compilation-cache"];
const NODE_VARIABLES = { MALLOC_ARENA_MAX: "1" };

export interface Rig<Cloud> {
  cloud: Cloud;
  driver: DriverApi;
  pid: number;
}

export async function inRig<Cloud extends Simulator, T>(
  startCloud: (options: SimulatorOptions) => Promise<Cloud>,
  work: (rig: Rig<Cloud>) => Promise<T>,
): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "mcm-driver-bench-"));
  const socket = join(folder, "socket");
  const command = await bundle(join(folder, "driver"));
  const cloud = await startCloud({ clock: systemClock, latencyMs: LATENCY_MS });
  const server = start(
    process.execPath,
    [...NODE_FLAGS, command, "serve", "--listen", `unix:${socket}`],
    NODE_VARIABLES,
  );
  const driver = connectDriver(`unix:${socket}`);
  try {
    await waitFor("the driver to listen", () => existsSync(socket));
    return await work({ cloud, driver, pid: server.pid });
  } finally {
    await Promise.all([driver.close(), server.stop(), cloud.close()]);
    await rm(folder, { recursive: true, force: true });
  }
}

export function bytesRead({ requests }: Simulator): number {
  return sum(requests.map(({ responseBytes }) => responseBytes));
}
