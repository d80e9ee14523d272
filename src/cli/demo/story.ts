/** The demo acts as MCM: it makes the calls that the machine controller would, and prints their outcomes. */
import type { DriverApi } from "../../driver/api.js";
import { CreateMachineRequest, type CreateMachineResponse } from "../../driver/generated/mcm/driver/v1/driver.js";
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
/** The controller asks about each waiting Machine this often. */
const ASK_MS = MINUTE;

export interface Stage {
  cloud: Simulator;
  driver: DriverApi;
  progress: Progress;
  /** Moves the clock of both cloud and driver ahead. */
  skip(ms: number): void;
}

/** Runs the demo's steps. Throws if a call does not end as the narration says. */
export async function tellStory({ cloud, driver, progress, skip }: Stage): Promise<void> {
  const sample = cloud.sampleClass();
  const ledger = new Ledger(cloud);

  /** Calls for all Machines at once, as MCM does. */
  function forAll<T>(call: (name: string) => Promise<T>): Promise<T[]> {
    return allDone(NAMES.map((name) => call(name).finally(() => progress.finish(name))));
  }

  function create(name: string): Promise<CreateMachineResponse> {
    return driver.createMachine(requestOf(sample, name)).finally(() => progress.finish(name));
  }

  async function refusedCreate(name: string): Promise<DriverError> {
    const refusal = await create(name).then(() => undefined, DriverError.from);
    if (refusal?.code === "ResourceExhausted") return refusal;
    throw refusal ?? new Error(`${name} was created although the cloud is full`);
  }

  function showInventory(): void {
    const counts = Object.entries(cloud.inventory()).map(([label, count]) => `${count} ${label}`);
    say(`The cloud now holds ${counts.join(", ")}.`);
  }

  /** Skips ahead minute by minute, and sends a create for every Machine each time, until one reaches the cloud. */
  async function askUntilAttempt(): Promise<{ name: string; providerId?: string }> {
    for (let waited = 0; waited <= DEFAULT_PERIOD_MS; waited += ASK_MS) {
      skip(ASK_MS);
      for (const name of NAMES) {
        const answer = await create(name).catch(DriverError.from);
        if (!(answer instanceof DriverError)) return { name, providerId: answer.providerId };
        if (answer.wait === "refused") return { name };
        if (answer.wait !== "held") throw answer;
      }
    }
    throw new Error(`the driver made no attempt in ${PERIOD}`);
  }

  heading(`1. MCM asks for a pool of ${NAMES.length} machines, and the cloud is full`);
  cloud.setCapacity("full");
  for (const [index, { code, message }] of (await forAll(refusedCreate)).entries()) {
    outcome(NAMES[index] ?? "", "yellow", code, index === NAMES.length - 1 ? message : "");
  }
  showInventory();
  ledger.book("1 refused");

  heading(`2. The pool waits for ${PERIOD}, while MCM asks again each minute`);
  const held: DriverError[] = [];
  for (let waited = ASK_MS; waited < DEFAULT_PERIOD_MS; waited += ASK_MS) {
    skip(ASK_MS);
    held.push(...(await forAll(refusedCreate)));
  }
  say(`${held.length} creates got "${held[0]?.message}". The cloud saw ${ledger.book("2 wait")[REQUESTS]} requests.`);
  say("In a cluster, the sidecar also keeps MCM from replacing these Machines.");

  heading("3. One machine tries for all, but the cloud is still full");
  const scout = await askUntilAttempt();
  if (scout.providerId) throw new Error(`${scout.name} was created although the cloud is full`);
  outcome(scout.name, "yellow", "ResourceExhausted");
  showInventory();
  ledger.book("3 try");

  heading("4. Capacity returns: the next attempt succeeds, and the rest follow at once");
  cloud.setCapacity("free");
  const first = await askUntilAttempt();
  if (!first.providerId) throw new Error(`${first.name} was refused although the cloud has room`);
  outcome(first.name, "green", first.providerId);
  const rest = NAMES.filter((name) => name !== first.name);
  for (const { nodeName, providerId } of await allDone(rest.map(create))) outcome(nodeName, "green", providerId);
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
