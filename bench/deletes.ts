/** Twenty Machines of ten classes are deleted at once. After each removal the orphan collector lists every class. */
import { setTimeout as sleep } from "node:timers/promises";
import { phaseOf } from "../test/e2e/support/machines.js";
import { type Arena, FIRST_CLASS, now, REST_MS, requestsSince } from "./arena.js";
import type { Wave } from "./results.js";
import { tenths } from "./usage.js";

const POOLS = [FIRST_CLASS, ...Array.from({ length: 9 }, (_, index) => `pool${index}`)];
const REPLICAS = 2;

export async function measureDeletes(arena: Arena): Promise<Wave> {
  const order = (replicas: number): Promise<unknown> =>
    Promise.all(POOLS.map((pool) => arena.order(pool, replicas, pool)));
  await Promise.all(POOLS.map(arena.addClass));
  await order(REPLICAS);
  await arena.until("Running", POOLS.length * REPLICAS, (machine) => phaseOf(machine) === "Running");
  await sleep(REST_MS);

  const began = now();
  await order(0);
  await arena.site.waitForMachines(0, "gone", { timeoutMs: 20 * 60_000 });
  const seconds = tenths(now() - began);
  // The collector's last passes belong to the deletes.
  await sleep(REST_MS);
  const requests = await requestsSince(arena, began);
  const left = Object.values(await arena.lab.api.inventory()).flat();
  if (left.length > 0) throw new Error(`${left.length} resources are left in the cloud`);
  return { seconds, ...requests };
}
