/** One sidecar under the real manager and API server, with one class that points at the OpenStack lab. */
import { classFor, withSpec } from "../test/conformance/openstack-machines.js";
import type { KubeObject } from "../test/e2e/support/kube.js";
import { phaseOf, USER_DATA } from "../test/e2e/support/machines.js";
import { type Controller, openSite, type Site } from "../test/e2e/support/site.js";
import { type Lab, type LoggedCall, openLab } from "../test/lab/openstack.js";
import type { Contestant, Wave } from "./results.js";
import { tenths } from "./usage.js";

const CLASS = "pool";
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
  /** Creates or scales a MachineDeployment. */
  order(pool: string, replicas: number): Promise<void>;
  /** Waits until that many Machines that are not being deleted pass the test. Returns the time, in seconds. */
  until(what: string, count: number, test: (machine: KubeObject) => unknown): Promise<number>;
}

export function now(): number {
  return Date.now() / 1000;
}

export function isFromSidecar({ agent }: LoggedCall): boolean {
  return /^mcm-driver|gophercloud/.test(agent);
}

/** Empties the lab's project afterwards. */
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
    await site.applyClass({ ...made, name: CLASS, secret: { ...made.secret, userData: USER_DATA } });
    const calls = lab.watchLog("");
    const [sidecar] = await Promise.all([
      site.startSidecar({ binary: contestant.binary, args: flags }),
      site.startManager(),
    ]);
    // The orphan collector's first pass shows that the controller is at work.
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
      order: (pool, replicas) =>
        site.applyDeployment({ name: `${site.namespace}-${pool}`, className: CLASS, replicas }),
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

/** Grows a pool until the namespace has `total` Machines. Requests count from `since`, by default from now. */
export async function wave(arena: Arena, pool: string, replicas: number, total: number, since = now()): Promise<Wave> {
  const began = now();
  await arena.order(pool, replicas);
  const ended = await arena.until("with a provider ID", total, (machine) => machine.spec.providerID);
  await arena.until("Running", total, (machine) => phaseOf(machine) === "Running");
  const calls = (await arena.calls()).filter((call) => isFromSidecar(call) && call.time >= since);
  const logins = calls.filter(({ method, path }) => method === "POST" && path.includes("/auth/tokens"));
  return { seconds: tenths(ended - began), requests: calls.length, logins: logins.length };
}
