/** Twenty creates on a sidecar that has just started, then one more. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Controller } from "../test/e2e/support/site.js";
import { type Arena, REST_MS, wave } from "./arena.js";
import type { Memory, Round } from "./results.js";
import { type MemoryField, residentMiB } from "./usage.js";

export async function measureWaves(arena: Arena): Promise<Round> {
  await sleep(REST_MS);
  const idle = await memoryOf(arena.sidecar, "VmRSS");
  const idlePrivate = await memoryOf(arena.sidecar, "RssAnon");
  // Count requests from the sidecar's start, so that its single login is included.
  const twenty = await wave(arena, "a", 20, 20, 0);
  await sleep(REST_MS);
  const one = await wave(arena, "a", 21, 21);
  await sleep(REST_MS);
  const usedPrivate = await memoryOf(arena.sidecar, "RssAnon");
  return { one, twenty, idle, idlePrivate, usedPrivate, peak: await memoryOf(arena.sidecar, "VmHWM") };
}

async function memoryOf(sidecar: Controller, field: MemoryField): Promise<Memory> {
  const [driver] = await sidecar.childPids();
  return { controller: await residentMiB(sidecar.pid, field), driver: driver ? await residentMiB(driver, field) : 0 };
}
