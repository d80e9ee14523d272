/** What the sample classes of all simulators have in common. */
import type { SampleClass } from "./simulator.js";

export const SAMPLE_USER_DATA = "#cloud-config\nruncmd:\n  - join <<BOOTSTRAP_TOKEN>>\n";

/** A nodeTemplate's `capacity`. MCM requires `gpu` even if it is 0. */
export function capacityOf(cpus: number, memoryMiB: number): SampleClass["nodeTemplate"]["capacity"] {
  return { cpu: String(cpus), gpu: "0", memory: memoryMiB % 1024 === 0 ? `${memoryMiB / 1024}Gi` : `${memoryMiB}Mi` };
}
