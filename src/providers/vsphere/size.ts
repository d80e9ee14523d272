import { MIB } from "../../support/units.js";
import type { Fields } from "./api/xml.js";
import type { Spec } from "./spec.js";
import { bytesToGrow, disksOf, type Template } from "./template.js";

export interface Size {
  cpus: number;
  memoryBytes: number;
  /** A running VM has a swap file in its directory, as large as its unreserved memory. */
  swapBytes: number;
}

/** Returns the size of a VM that the class clones from this template. */
export function sizeOf(spec: Spec, template: Template): Size {
  const memoryBytes = (spec.memory || template.memoryMiB) * MIB;
  const swapBytes = spec.memoryReservationLockedToMax ? 0 : memoryBytes;
  return { cpus: spec.numCpus || template.numCpus, memoryBytes, swapBytes };
}

/**
 * The CPU count must be a multiple of the cores per socket. If the template's cores per socket do not divide the
 * class's count, this picks the next lower number that does.
 */
export function cpuChange({ numCpus }: Spec, { coresPerSocket }: Template): Fields {
  if (!numCpus || !coresPerSocket) return { numCPUs: numCpus || undefined };
  let cores = coresPerSocket;
  while (numCpus % cores !== 0) cores--;
  return { numCPUs: numCpus, numCoresPerSocket: cores === coresPerSocket ? undefined : cores };
}

/**
 * Returns the additional space that a fresh clone needs to start: its swap file and its disk's growth. Growing a thin
 * disk takes no space.
 */
export function bytesToStart(spec: Spec, template: Template): number {
  const isThin = disksOf(template.devices)[0]?.at("backing.thinProvisioned")?.text === "true";
  return sizeOf(spec, template).swapBytes + (isThin ? 0 : bytesToGrow(template.devices, spec));
}
