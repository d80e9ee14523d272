/** The command `simulate`: runs a simulated cloud that the other commands can use. */
import type { Simulator } from "../../simulators/shared/simulator.js";
import { systemClock } from "../../support/clock.js";
import { formatDuration, parseDuration } from "../../support/duration.js";
import { formatManifests } from "../manifests/write.js";
import { printNote } from "../output/print.js";
import { UsageError } from "../usage.js";
import { writeSampleFile } from "./sample-file.js";
import { startSimulator } from "./start.js";

const TICK_MS = 200;

export interface SimulateOptions {
  write: string;
  port?: string;
  fullFor?: string;
  logRequests?: boolean;
}

export async function simulate(provider: string, options: SimulateOptions): Promise<void> {
  const port = portOf(options);
  const fullForMs = fullForMsOf(options);
  let stopped = false;
  const stop = (): void => {
    stopped = true;
  };
  process.once("SIGINT", stop).once("SIGTERM", stop);

  const cloud = await startSimulator(provider, { clock: systemClock, port });
  try {
    let freeAt = fullForMs > 0 ? systemClock.now() + fullForMs : undefined;
    cloud.setCapacity(freeAt ? "full" : "free");
    publish(cloud, options.write);
    if (freeAt) printNote(`There is no capacity for the next ${formatDuration(fullForMs)}.`);
    while (!stopped) {
      await systemClock.sleep(TICK_MS);
      // The request log is emptied even if it is not printed, or it would grow for as long as the simulator runs.
      for (const { status, method, path } of cloud.requests.splice(0)) {
        if (options.logRequests) printNote(`${status} ${method} ${path}`);
      }
      if (freeAt && systemClock.now() >= freeAt) {
        freeAt = undefined;
        cloud.setCapacity("free");
        printNote("There is capacity again.");
      }
    }
  } finally {
    await cloud.close();
  }
}

function publish(cloud: Simulator, file: string): void {
  const sample = cloud.sampleClass();
  const exports = Object.entries(sample.env ?? {}).map(([name, value]) => `export ${name}=${shellWord(value)}`);
  const manifests = exports.map((line) => `# ${line}\n`).join("") + formatManifests(sample);
  if (file === "-") process.stdout.write(manifests);
  else writeSampleFile(file, manifests);
  printNote(`Simulating ${sample.provider} at ${cloud.url}. Ctrl-C ends it, and all that it holds is gone.`);
  if (file === "-") return;
  printNote("In another terminal, try:");
  for (const line of [...exports, `mcm-driver create worker-1 -f ${shellWord(file)}`]) printNote(`  ${line}`);
}

function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

function portOf({ port = "0" }: SimulateOptions): number {
  if (/^\d{1,5}$/.test(port) && Number(port) <= 65535) return Number(port);
  throw new UsageError(`--port must be a number from 0 to 65535, not ${JSON.stringify(port)}`);
}

function fullForMsOf({ fullFor = "0" }: SimulateOptions): number {
  const ms = parseDuration(fullFor) ?? -1;
  if (ms >= 0) return ms;
  throw new UsageError(`--full-for must be a Go duration of 0 or more, such as 90s, not ${JSON.stringify(fullFor)}`);
}
