/** What a process has used, as Linux tells it. */
import { readFile } from "node:fs/promises";

/** The kernel reports CPU time in hundredths of a second on every architecture. */
const TICK_MS = 10;

/** `VmRSS` is the resident memory now, `VmHWM` its peak, and `RssAnon` the part that no other process can share. */
export type MemoryField = "VmRSS" | "VmHWM" | "RssAnon";

export async function residentMiB(pid: number, field: MemoryField): Promise<number> {
  const status = await readFile(`/proc/${pid}/status`, "utf8");
  return tenths(Number(new RegExp(`${field}:\\s+(\\d+) kB`).exec(status)?.[1]) / 1024);
}

export async function cpuMs(pid: number): Promise<number> {
  const stat = await readFile(`/proc/${pid}/stat`, "utf8");
  const [user, system] = stat.slice(stat.lastIndexOf(")")).split(" ").slice(12);
  return (Number(user) + Number(system)) * TICK_MS;
}

export function tenths(value: number): number {
  return Math.round(value * 10) / 10;
}
