/** The command `demo`: a simulator, the driver and a gRPC client in one process. */
import { createDriver } from "../../driver/driver.js";
import { connectDriver } from "../../driver/grpc/client.js";
import { type Clock, systemClock } from "../../support/clock.js";
import { listen } from "../network/listen.js";
import { createLog } from "../output/log.js";
import { print } from "../output/print.js";
import { Progress } from "../output/progress.js";
import { providers } from "../registry.js";
import { say } from "./narrator.js";
import { startSimulator } from "./start.js";
import { tellStory } from "./story.js";

/** Fast enough to be brief, slow enough to follow the steps. */
const SPEED = 2;

export async function runDemo(provider: string): Promise<void> {
  const { clock, skip } = createDemoClock();
  const cloud = await startSimulator(provider, { clock });
  const { provider: name, env = {} } = cloud.sampleClass();
  const progress = new Progress(process.env.TERM === "dumb" ? undefined : process.stderr);
  const onProgress = (machine: string, step: string): void => progress.update(machine, step);
  const served = createDriver({ providers, log: createLog("silent"), env, clock, onProgress });
  const listener = await listen(served, { kind: "tcp", host: "127.0.0.1", port: 0 });
  const driver = connectDriver(listener.address);
  try {
    say(
      `This demo plays Gardener's machine-controller-manager (MCM). It calls the real driver over gRPC at ` +
        `${listener.address}, and the driver calls a simulated ${name} at ${cloud.url}. Their clock runs fast, and skips long waits.`,
      "",
    );
    await tellStory({ cloud, driver, progress, skip });
    print(`\nTo make the calls yourself: mcm-driver simulate ${name.toLowerCase()} --write class.yaml`);
  } finally {
    await driver.close();
    await served.close();
    await listener.close();
    await cloud.close();
  }
}

/** A fast clock that can jump ahead, so that the demo can use the default retry period without waiting for it. */
function createDemoClock(): { clock: Clock; skip(ms: number): void } {
  const began = systemClock.now();
  let skippedMs = 0;
  return {
    clock: {
      now: (): number => began + (systemClock.now() - began) * SPEED + skippedMs,
      sleep: (ms, signal): Promise<void> => systemClock.sleep(ms / SPEED, signal),
    },
    skip(ms: number): void {
      skippedMs += ms;
    },
  };
}
