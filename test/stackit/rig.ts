import { pino } from "pino";
import { onTestFinished } from "vitest";
import type { TestClass } from "../../src/conformance/harness.js";
import { requestFor } from "../../src/conformance/requests.js";
import { createTestClock } from "../../src/conformance/test-clock.js";
import { createDriver } from "../../src/driver/driver.js";
import { stackit } from "../../src/providers/stackit/entry.js";
import { startStackitSimulator } from "../../src/simulators/stackit/simulator.js";
import { TransportError } from "../../src/support/http/types.js";

/** A driver on a fresh simulator, for one test. It can reach nothing else, whatever `env` says. */
export async function startRig(env: Record<string, string | undefined> = {}) {
  const clock = createTestClock();
  const simulator = await startStackitSimulator({ clock });
  const logs: string[] = [];
  const start = () =>
    createDriver({
      providers: [stackit],
      clock,
      env: { ...simulator.sampleClass().env, ...env },
      log: pino({ level: "trace" }, { write: (line) => logs.push(line) }),
      connect: () => ({
        close() {},
        async exchange(request) {
          const { method, url, headers, body } = request;
          if (url.origin !== simulator.url) throw new Error(`${url.origin} is not the simulator`);
          const response = await simulator.fetch(new Request(url, { method, headers, body })).catch(() => {
            throw new TransportError("lost", request, "the connection broke");
          });
          const { status, statusText } = response;
          return { status, statusText, headers: Object.fromEntries(response.headers), text: await response.text() };
        },
      }),
    });
  let driver = start();
  onTestFinished(async () => {
    await driver.close();
    await simulator.close();
  });

  /** The sample class with some fields of its spec and keys of its Secret replaced. */
  function classWith(spec: object = {}, secret: Record<string, string> = {}): TestClass {
    const sample = simulator.sampleClass();
    return { ...sample, providerSpec: { ...sample.providerSpec, ...spec }, secret: { ...sample.secret, ...secret } };
  }

  return {
    clock,
    simulator,
    /** Replaces the driver by one that remembers nothing. */
    async restart() {
      await driver.close();
      driver = start();
    },
    logs,
    classWith,
    create: (name: string, machineClass = classWith()) => driver.createMachine(requestFor(machineClass, name)),
    status: (name: string, providerId = "", machineClass = classWith()) =>
      driver.getMachineStatus(requestFor(machineClass, { name, providerId })),
    remove: (name: string, providerId = "", machineClass = classWith()) =>
      driver.deleteMachine(requestFor(machineClass, { name, providerId })),
    preview: (name: string, providerId = "", machineClass = classWith()) =>
      driver.previewDeleteMachine(requestFor(machineClass, { name, providerId })),
    list: async (machineClass = classWith()) => (await driver.listMachines(requestFor(machineClass))).machines,
    check: (machineClass = classWith()) => driver.checkClass(requestFor(machineClass)),
    volumes: () => [...simulator.cloud().volumes.values()],
    servers: () => [...simulator.cloud().servers.values()],
  };
}
