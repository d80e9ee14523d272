import { MIB } from "../../support/units.js";
import type { Fields } from "./api/xml.js";
import type { Spec } from "./spec.js";
import { bytesToGrow, disksOf, type Template } from "./template.js";

export interface Size {
  cpus: number;
  memoryBytes: number;
  /** Memory that is not reserved has a swap file beside the VM, from its start on. */
  swapBytes: number;
}

/** Of a VM that the class makes from this template. */
export function sizeOf(spec: Spec, template: Template): Size {
  const memoryBytes = (spec.memory || template.memoryMiB) * MIB;
  const swapBytes = spec.memoryReservationLockedToMax ? 0 : memoryBytes;
  return { cpus: spec.numCpus || template.numCpus, memoryBytes, swapBytes };
}

/** A VM's CPUs must fill its sockets. Where the class's do not fill the template's, it gets the largest that they do. */
export function cpuChange({ numCpus }: Spec, { coresPerSocket }: Template): Fields {
  if (!numCpus || !coresPerSocket) return { numCPUs: numCpus || undefined };
  let cores = coresPerSocket;
  while (numCpus % cores !== 0) cores--;
  return { numCPUs: numCpus, numCoresPerSocket: cores === coresPerSocket ? undefined : cores };
}

/** The space that a plain copy of the template takes on top, until it runs. A thin disk grows without any. */
export function bytesToStart(spec: Spec, template: Template): number {
  const isThin = disksOf(template.devices)[0]?.at("backing.thinProvisioned")?.text === "true";
  return sizeOf(spec, template).swapBytes + (isThin ? 0 : bytesToGrow(template.devices, spec));
}
