import { sum } from "../../support/sum.js";
import { MIB } from "../../support/units.js";
import type { Cluster } from "./api/types.js";
import type { Spec } from "./spec.js";

/** The VM that we want to start on a node, and the state of the cluster at that time. */
interface Ask {
  spec: Spec;
  ofClass: string;
  cluster: Cluster;
}

/** A node's spare memory in bytes, measured in two ways. */
interface Spare {
  unused: number;
  /** The memory that is not assigned to a running guest. */
  ungiven: number;
}

/**
 * Remembers the nodes on which a class's VM failed to start for lack of memory. Proxmox's statistics do not show every
 * shortage, such as one of huge pages. So no VM is moved to such a node until its spare memory has grown by the size of
 * one VM. There is one instance for each Proxmox cluster.
 */
export class Refusals {
  /** The lowest spare memory that each node has had since the failed start. */
  readonly #lows = new Map<string, Spare>();

  note(node: string, ask: Ask): void {
    this.#lows.set(keyOf(node, ask), spareAt(node, ask.cluster));
  }

  forget(node: string, ask: Ask): void {
    this.#lows.delete(keyOf(node, ask));
  }

  stands(node: string, ask: Ask): boolean {
    const low = this.#lows.get(keyOf(node, ask));
    if (!low) return false;
    const { unused, ungiven } = spareAt(node, ask.cluster);
    low.unused = Math.min(low.unused, unused);
    low.ungiven = Math.min(low.ungiven, ungiven);
    return Math.max(unused - low.unused, ungiven - low.ungiven) < ask.spec.memoryMiB * MIB;
  }
}

function keyOf(node: string, { ofClass, spec }: Ask): string {
  return `${ofClass} ${spec.memoryMiB} ${node}`;
}

function spareAt(name: string, { nodes, guests }: Cluster): Spare {
  const { maxmem = 0, mem = 0 } = nodes.find(({ node }) => node === name) ?? {};
  const running = [...guests.values()].filter(({ node, status }) => node === name && status === "running");
  return { unused: maxmem - mem, ungiven: maxmem - sum(running.map((guest) => guest.maxmem ?? 0)) };
}
