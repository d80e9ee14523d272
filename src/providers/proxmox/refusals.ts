import { sum } from "../../support/sum.js";
import { MIB } from "../../support/units.js";
import type { Cluster } from "./api/types.js";
import type { Spec } from "./spec.js";

/** The VM that a node is asked for, and the cluster just then. */
interface Ask {
  spec: Spec;
  ofClass: string;
  cluster: Cluster;
}

/** Bytes of a node's memory. */
interface Spare {
  unused: number;
  /** Not given to a running guest. */
  ungiven: number;
}

/**
 * The nodes that have had no memory for a class's VM. The figures do not show every shortage, huge pages for one, so no
 * VM is moved to such a node until it has gained room for one. One for each Proxmox cluster.
 */
export class Refusals {
  /** The least that each has had to spare since its refusal. */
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
