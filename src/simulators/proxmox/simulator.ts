/** A Proxmox VE cluster in memory. It follows qemu-server's and pve-manager's source, awkward parts included. */
import { type Host, host } from "../shared/host.js";
import type { Simulator, SimulatorOptions } from "../shared/simulator.js";
import { Access } from "./access.js";
import { Cluster } from "./model.js";
import { serve } from "./routes.js";
import { HOST_BYTES, populate, sampleClass } from "./sample.js";

const TALLIES: Record<string, RegExp> = {
  "VMs cloned": /^POST .*\/clone$/,
  "ISOs uploaded": /^POST .*\/upload$/,
  "starts tried": /^POST .*\/status\/start$/,
  "VMs destroyed": /^DELETE .*\/qemu\/\d+(\?|$)/,
};

export interface ProxmoxSimulator extends Simulator, Host {
  access: Access;
  /** The cluster as it is now, to read or to change. */
  cluster(): Cluster;
}

export async function startProxmoxSimulator(options: SimulatorOptions): Promise<ProxmoxSimulator> {
  const state = new Cluster(options.clock);
  const access = new Access(state);
  populate(state, access);
  const server = await host((request) => serve(state, access, request), state.timeline, options);

  function cluster(): Cluster {
    state.timeline.catchUp();
    state.sampleIfDue();
    return state;
  }

  return {
    ...server,
    access,
    cluster,
    sampleClass: () => sampleClass(server.url, access),
    // Something other than guests takes the hosts' memory, so a VM can still be cloned but not started.
    setCapacity(capacity: "full" | "free"): void {
      for (const node of cluster().nodes) node.hostBytes = capacity === "full" ? node.memoryBytes : HOST_BYTES;
      state.sample();
    },
    tally(): Record<string, number> {
      const accepted = server.requests
        .filter(({ status }) => status === 200)
        .map(({ method, path }) => `${method} ${path}`);
      const count = (pattern: RegExp): number => accepted.filter((request) => pattern.test(request)).length;
      return Object.fromEntries(Object.entries(TALLIES).map(([label, pattern]) => [label, count(pattern)]));
    },
    inventory(): Record<string, number> {
      const vms = [...cluster().guests.values()].filter(({ config }) => !config.template);
      const running = vms.filter(({ startedAt }) => startedAt !== undefined).length;
      return {
        "running VMs": running,
        "stopped VMs": vms.length - running,
        ISOs: state.volumes.filter(({ data }) => data).length,
      };
    },
  };
}
