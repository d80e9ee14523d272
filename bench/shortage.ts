/** Ten Machines are ordered while no host has capacity. Then capacity returns. */
import { setTimeout as sleep } from "node:timers/promises";
import { phaseOf } from "../test/e2e/support/machines.js";
import type { LoggedCall } from "../test/lab/openstack.js";
import { type Arena, inArena, isFromSidecar, now } from "./arena.js";
import type { ByContestant, Contestant, Shortage, ShortageSetting } from "./results.js";
import { tenths } from "./usage.js";

const MACHINES = 10;

/** The controller calls once a minute, so capacity returns at a different second of the minute in each run. */
export const SHORTAGES = {
  shortage: { periodSeconds: 120, timeoutSeconds: 240, returnsAt: [720, 200, 220] },
  shortTimeout: { periodSeconds: 180, timeoutSeconds: 120, returnsAt: [720, 260, 280] },
} satisfies Record<string, ShortageSetting>;

/** Makes one run for each time at which capacity returns. */
export async function measureShortages(
  contestants: Contestant[],
  { periodSeconds, timeoutSeconds, returnsAt }: ShortageSetting,
): Promise<ByContestant<Shortage[]>> {
  const flags = [`--resource-exhausted-retry=${periodSeconds}s`, `--machine-creation-timeout=${timeoutSeconds}s`];
  const runs: ByContestant<Shortage[]> = {};
  for (const contestant of contestants) {
    for (const returnAt of contestant.tags ? returnsAt.slice(0, 1) : returnsAt) {
      const run = await inArena(contestant, flags, (arena) => measureShortage(arena, returnAt));
      console.error(`shortage of ${returnAt} s, ${contestant.name}: ${JSON.stringify(run)}`);
      runs[contestant.name] = [...(runs[contestant.name] ?? []), run];
    }
  }
  return runs;
}

async function measureShortage(arena: Arena, returnAt: number): Promise<Shortage> {
  await arena.lab.capacity("full");
  const began = now();
  await arena.order("a", MACHINES);
  const refusedAt = await arena.until("refused", MACHINES, (machine) => {
    return machine.status?.lastOperation?.errorCode === "ResourceExhausted";
  });
  while (now() < began + returnAt) {
    await arena.machines();
    await sleep(1000);
  }
  const waiting = await arena.calls();

  await arena.lab.capacity("free");
  const freedAt = now();
  const recoveredAt = await arena.until("with a provider ID", MACHINES, (machine) => {
    return machine.spec.providerID && phaseOf(machine) !== "Failed";
  });
  // Count every client's requests, so that the volumes which Nova creates count too.
  const calls = await arena.calls();
  return {
    volumesAt: accepted(calls, "POST", /\/volumes$/).map(({ time }) => Math.round(time - began)),
    volumesDeleted: accepted(calls, "DELETE", /\/volumes\/[^/]+$/).length,
    machinesReplaced: arena.seen.size - MACHINES,
    attempts: accepted(waiting, "POST", /\/servers$/).length,
    requestsAfterFirstWave: waiting.filter((call) => isFromSidecar(call) && call.time > refusedAt).length,
    recoverySeconds: tenths(recoveredAt - freedAt),
  };
}

function accepted(calls: LoggedCall[], verb: string, target: RegExp): LoggedCall[] {
  return calls.filter(({ method, path, status }) => method === verb && target.test(path) && status < 300);
}
