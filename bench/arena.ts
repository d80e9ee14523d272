/** Sets up a benchmark run (an arena): one sidecar with MCM's real manager, a real API server and the OpenStack lab. */
import { classFor, withSpec } from "../test/conformance/openstack-machines.js";
import type { KubeObject } from "../test/e2e/support/kube.js";
import { phaseOf, USER_DATA } from "../test/e2e/support/machines.js";
import { type Controller, openSite, type Site } from "../test/e2e/support/site.js";
import { type Lab, type LoggedCall, openLab } from "../test/lab/openstack.js";
import type { ByContestant, Contestant, Wave } from "./results.js";
import { tenths } from "./usage.js";

export const FIRST_CLASS = "pool";
/** Lets the lab and the controllers finish what the previous step started. */
export const REST_MS = 15_000;
const PATIENCE = { timeoutMs: 20 * 60_000 };

export interface Arena {
  lab: Lab;
  site: Site;
  sidecar: Controller;
  /** Every request in the lab's access log since just before the sidecar started, the services' own included. */
  calls(): Promise<LoggedCall[]>;
  machines(): Promise<KubeObject[]>;
  /** The name of each Machine that `machines` or `until` has come across. */
  seen: Set<string>;
  /** Adds a MachineClass with the same settings as the arena's first. */
  addClass(name: string): Promise<void>;
  /** Creates or scales a MachineDeployment, by default of the first class. */
  order(pool: string, replicas: number, className?: string): Promise<void>;
  /** Waits until that many Machines that are not being deleted pass the test. Returns the time, in seconds. */
  until(what: string, count: number, test: (machine: KubeObject) => unknown): Promise<number>;
}

export function now(): number {
  return Date.now() / 1000;
}

export function isFromSidecar({ agent }: LoggedCall): boolean {
  return /^mcm-driver|gophercloud/.test(agent);
}

/** Runs `work` in a new arena, and empties the lab's project afterwards. */
export async function inArena<T>(
  contestant: Contestant,
  flags: string[],
  work: (arena: Arena) => Promise<T>,
): Promise<T> {
  const lab = openLab();
  const site = await openSite({ name: "bench" });
  try {
    const shape = { subnetIDs: [lab.env.subnets.ipv4.id], podNetworkCIDRs: ["100.96.0.0/11"] };
    const made = withSpec(classFor(lab.env, site.namespace), shape, contestant.tags);
    const addClass = (name: string): Promise<void> =>
      site.applyClass({ ...made, name, secret: { ...made.secret, userData: USER_DATA } });
    await addClass(FIRST_CLASS);
    const calls = lab.watchLog("");
    const [sidecar] = await Promise.all([
      site.startSidecar({ binary: contestant.binary, args: flags }),
      site.startManager(),
    ]);
    // The orphan collector's first list shows that the controller has started.
    await site.waitFor("the first list", async () =>
      (await calls()).some(({ path }) => path.includes("/servers/detail")),
    );

    const seen = new Set<string>();
    async function machines(): Promise<KubeObject[]> {
      const all = await site.machines();
      for (const { metadata } of all) seen.add(metadata.name);
      return all;
    }

    return await work({
      lab,
      site,
      sidecar,
      calls,
      machines,
      seen,
      addClass,
      order: (pool, replicas, className = FIRST_CLASS) =>
        site.applyDeployment({ name: `${site.namespace}-${pool}`, className, replicas }),
      async until(what, count, test): Promise<number> {
        const passes = (machine: KubeObject): unknown => !machine.metadata.deletionTimestamp && test(machine);
        const look = async (): Promise<boolean> => (await machines()).filter(passes).length >= count;
        await site.waitFor(`${count} Machines ${what}`, look, PATIENCE);
        return now();
      },
    });
  } finally {
    await site.close();
    await lab.resetKnobs();
    await lab.clean();
  }
}

/** Measures the sidecars under comparison (contestants) in turns, so that a drift in the host's speed favours none. */
export async function inRounds<T>(
  contestants: Contestant[],
  count: number,
  measure: (arena: Arena) => Promise<T>,
): Promise<ByContestant<T[]>> {
  const rounds: ByContestant<T[]> = {};
  for (let index = 1; index <= count; index++) {
    for (const contestant of contestants) {
      const round = await inArena(contestant, [], measure);
      console.error(`round ${index}, ${contestant.name}: ${JSON.stringify(round)}`);
      rounds[contestant.name] = [...(rounds[contestant.name] ?? []), round];
    }
  }
  return rounds;
}

/** Grows a pool until the namespace has `total` Machines. Requests count from `since`, by default from now. */
export async function wave(arena: Arena, pool: string, replicas: number, total: number, since = now()): Promise<Wave> {
  const began = now();
  await arena.order(pool, replicas);
  const ended = await arena.until("with a provider ID", total, (machine) => machine.spec.providerID);
  await arena.until("Running", total, (machine) => phaseOf(machine) === "Running");
  return { seconds: tenths(ended - began), ...(await requestsSince(arena, since)) };
}

export async function requestsSince(arena: Arena, since: number): Promise<Omit<Wave, "seconds">> {
  const calls = (await arena.calls()).filter((call) => isFromSidecar(call) && call.time >= since);
  const logins = calls.filter(({ method, path }) => method === "POST" && path.includes("/auth/tokens"));
  return { requests: calls.length, logins: logins.length };
}
