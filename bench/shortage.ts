/** Ten Machines are ordered while no host has room, and are replaced whenever their creation timeout ends. */
import { setTimeout as sleep } from "node:timers/promises";
import type { LoggedCall } from "../test/lab/openstack.js";
import { type Arena, inArena, isFromSidecar, now, wave } from "./arena.js";
import type { ByContestant, Contestant, Shortage } from "./results.js";
import { tenths } from "./usage.js";

const MACHINES = 10;
const PERIOD_SECONDS = 120;
const PERIODS = 6;
const FLAGS = [`--resource-exhausted-retry=${PERIOD_SECONDS}s`, `--machine-creation-timeout=${2 * PERIOD_SECONDS}s`];
const WITH_SERVER: Contestant = { name: "ours, with-server", tags: { "mcm-driver.root-disk": "with-server" } };

export async function measureShortages(
  contestants: Contestant[],
): Promise<{ periodSeconds: number; periods: number; runs: ByContestant<Shortage> }> {
  const runs: ByContestant<Shortage> = {};
  for (const contestant of [...contestants, WITH_SERVER]) {
    runs[contestant.name] = await inArena(contestant, FLAGS, measureShortage);
    console.error(`shortage, ${contestant.name}: ${JSON.stringify(runs[contestant.name])}`);
  }
  return { periodSeconds: PERIOD_SECONDS, periods: PERIODS, runs };
}

async function measureShortage(arena: Arena): Promise<Shortage> {
  await arena.lab.capacity("full");
  const began = now();
  await arena.order("a", MACHINES);
  const refusedAt = await arena.until("refused", MACHINES, (machine) => {
    return machine.status?.lastOperation?.errorCode === "ResourceExhausted";
  });
  await sleep((began + PERIODS * PERIOD_SECONDS - now()) * 1000);
  const calls = await arena.calls();

  await arena.lab.capacity("free");
  const freedAt = now();
  const recoveredAt = await arena.until("with a provider ID", MACHINES, (machine) => machine.spec.providerID);
  const ordinary = await wave(arena, "b", MACHINES, 2 * MACHINES);
  return {
    // Whoever asked, so that the volumes which Nova makes count too.
    volumesAt: accepted(calls, "volumes").map(({ time }) => Math.round(time - began)),
    attempts: accepted(calls, "servers").length,
    requestsAfterFirstWave: calls.filter((call) => isFromSidecar(call) && call.time > refusedAt).length,
    recoverySeconds: tenths(recoveredAt - freedAt),
    ordinaryWaveSeconds: ordinary.seconds,
  };
}

function accepted(calls: LoggedCall[], collection: string): LoggedCall[] {
  return calls.filter(
    ({ method, path, status }) => method === "POST" && path.endsWith(`/${collection}`) && status < 300,
  );
}
