/** The demo plays MCM's part: it makes the calls that the machine controller would, and tells what came of them. */
import type { DriverApi } from "../../driver/api.js";
import { CreateMachineRequest } from "../../driver/generated/mcm/driver/v1/driver.js";
import { DEFAULT_PERIOD_MS } from "../../driver/period.js";
import { DriverError } from "../../kit/errors.js";
import type { SampleClass, Simulator } from "../../simulators/shared/simulator.js";
import { MINUTE } from "../../support/clock.js";
import { formatDuration } from "../../support/duration.js";
import { allDone } from "../../support/signals.js";
import { print } from "../output/print.js";
import type { Progress } from "../output/progress.js";
import { Ledger, REQUESTS } from "./ledger.js";
import { heading, outcome, say } from "./narrator.js";

const NAMES = ["worker-1", "worker-2", "worker-3"];
const PERIOD = formatDuration(DEFAULT_PERIOD_MS);

export interface Stage {
  cloud: Simulator;
  driver: DriverApi;
  progress: Progress;
  /** Moves the clock of both cloud and driver ahead. */
  skip(ms: number): void;
}

/** Throws if a call ends otherwise than the story says. */
export async function tellStory({ cloud, driver, progress, skip }: Stage): Promise<void> {
  const sample = cloud.sampleClass();
  const ledger = new Ledger(cloud);

  /** Calls for all Machines at once, as MCM does. */
  function forAll<T>(call: (name: string) => Promise<T>): Promise<T[]> {
    return allDone(NAMES.map((name) => call(name).finally(() => progress.finish(name))));
  }

  async function refusedCreate(name: string): Promise<DriverError> {
    const refusal = await driver.createMachine(requestOf(sample, name)).then(() => undefined, DriverError.from);
    if (refusal?.code === "ResourceExhausted") return refusal;
    throw refusal ?? new Error(`${name} was created although the cloud is full`);
  }

  function showInventory(): void {
    const counts = Object.entries(cloud.inventory()).map(([label, count]) => `${count} ${label}`);
    say(`The cloud now holds ${counts.join(", ")}.`);
  }

  heading(`1. The cloud is full, and MCM asks for ${NAMES.length} machines`);
  cloud.setCapacity("full");
  for (const [index, { code, message }] of (await forAll(refusedCreate)).entries()) {
    outcome(NAMES[index] ?? "", "yellow", code, index === NAMES.length - 1 ? message : "");
  }
  showInventory();
  ledger.book("1 full");

  heading(`2. The driver holds the class for ${PERIOD}, while MCM asks again each minute`);
  let calls = 0;
  for (let waited = MINUTE; waited < DEFAULT_PERIOD_MS; waited += MINUTE) {
    skip(MINUTE);
    calls += (await forAll(refusedCreate)).length;
  }
  say(`${calls} creates got ResourceExhausted. The cloud saw ${ledger.book("2 hold")[REQUESTS]} requests.`);

  heading(`3. After ${PERIOD} each machine tries again, but the cloud is still full`);
  skip(MINUTE);
  for (const [index, { code }] of (await forAll(refusedCreate)).entries()) outcome(NAMES[index] ?? "", "yellow", code);
  showInventory();
  ledger.book("3 retry");

  heading(`4. Capacity returns, and the next attempt succeeds`);
  cloud.setCapacity("free");
  skip(DEFAULT_PERIOD_MS);
  for (const { nodeName, providerId } of await forAll((name) => driver.createMachine(requestOf(sample, name)))) {
    outcome(nodeName, "green", providerId);
  }
  showInventory();
  ledger.book("4 recover");

  heading("5. MCM lists the machines and deletes them");
  const { machines } = await driver.listMachines(requestOf(sample, ""));
  const idOf = (name: string): string | undefined => machines.find((machine) => machine.name === name)?.providerId;
  const unlisted = NAMES.find((name) => !idOf(name));
  if (unlisted) throw new Error(`${unlisted} is missing from the list of machines`);
  await forAll((name) => driver.deleteMachine(requestOf(sample, name, idOf(name))));
  for (const name of NAMES) outcome(name, "green", "deleted");
  showInventory();
  ledger.book("5 delete");

  heading("What the cloud saw, counted from its request log");
  print(ledger.table());
}

function requestOf(sample: SampleClass, name: string, providerId?: string): CreateMachineRequest {
  const { provider, providerSpec, secret, zone } = sample;
  const namespace = "default";
  return CreateMachineRequest.fromPartial({
    machine: { name, namespace, uid: name && `uid-of-${name}`, providerId },
    machineClass: {
      name: "workers",
      namespace,
      provider,
      zone,
      providerSpec: Buffer.from(JSON.stringify(providerSpec)),
    },
    secret: { data: Object.fromEntries(Object.entries(secret).map(([key, value]) => [key, Buffer.from(value)])) },
  });
}
