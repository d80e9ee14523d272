/** A driver on a simulated Proxmox cluster, with no socket between them and on the test clock. */
import { pino } from "pino";
import { onTestFinished } from "vitest";
import type { TestClass } from "../../src/conformance/harness.js";
import { requestFor } from "../../src/conformance/requests.js";
import { createTestClock } from "../../src/conformance/test-clock.js";
import { createDriver } from "../../src/driver/driver.js";
import { formatFault } from "../../src/kit/index.js";
import { proxmox } from "../../src/providers/proxmox/entry.js";
import type { Guest } from "../../src/simulators/proxmox/model.js";
import { freeDisks } from "../../src/simulators/proxmox/power.js";
import { type ProxmoxSimulator, startProxmoxSimulator } from "../../src/simulators/proxmox/simulator.js";
import { type Transport, TransportError } from "../../src/support/http/types.js";
import { startProvider } from "../support/bare-provider.js";

export type Rig = Awaited<ReturnType<typeof startRig>>;

export async function startRig() {
  const clock = createTestClock();
  const simulator = await startProxmoxSimulator({ clock });
  onTestFinished(simulator.close);
  const { cluster, access } = simulator;
  const sample: TestClass = simulator.sampleClass();

  /** A driver that knows nothing of what others have done. */
  function newDriver(env = {}) {
    const life = { killed: false };
    const connect = () => transportTo(simulator, life);
    const driver = createDriver({ providers: [proxmox], log: pino({ level: "silent" }), env, clock, connect });
    onTestFinished(() => driver.close());
    return {
      driver,
      create: (name: string, machineClass = sample, providerId = "") =>
        driver.createMachine(requestFor(machineClass, { name, providerId })),
      status: (name: string, providerId = "", machineClass = sample) =>
        driver.getMachineStatus(requestFor(machineClass, { name, providerId })),
      remove: (name: string, providerId = "", machineClass = sample) =>
        driver.deleteMachine(requestFor(machineClass, { name, providerId })),
      list: async (machineClass = sample) => (await driver.listMachines(requestFor(machineClass))).machines,
      check: (machineClass = sample) => driver.checkClass(requestFor(machineClass)),
      kill() {
        life.killed = true;
        return driver.close();
      },
    };
  }

  /** The provider alone, as the driver calls it. It knows nothing of what others have done. */
  async function newProvider() {
    const transport = transportTo(simulator, { killed: false });
    const provider = await startProvider(proxmox, clock, () => transport);
    onTestFinished(provider.close);
    return provider;
  }

  const vms = () => [...cluster().guests.values()].filter(({ config }) => !config.template);
  return {
    ...newDriver(),
    newDriver,
    newProvider,
    clock,
    simulator,
    cluster,
    access,
    sample,
    vms,
    vm: (name: string) => vms().find(({ config }) => config.name === name) as Guest,
    node: (name: string) => cluster().node(name) as NonNullable<ReturnType<ReturnType<typeof cluster>["node"]>>,
    classWith: (spec: object, secret = {}): TestClass => ({
      ...sample,
      providerSpec: { ...sample.providerSpec, ...spec },
      secret: { ...sample.secret, ...secret },
    }),
    template: () => cluster().guests.get(9000)?.config ?? {},
    /** Each finding of `check` that is not "ok", as "fault: field: message". */
    async complaints(machineClass = sample) {
      const findings = (await newDriver().check(machineClass)).filter(({ level }) => level !== "ok");
      return findings.map((one) => `${one.level}: ${formatFault(one)}`);
    },
    /** As the login of an earlier release has it. */
    forbidMigration() {
      access.acl["/pool/k8s"] = access.acl["/pool/k8s"].filter((privilege) => privilege !== "VM.Migrate");
    },
    /** As an operator would: the disks go with the VM, and the ISO stays. */
    removeByHand(guest: Guest) {
      freeDisks(cluster(), guest);
      cluster().guests.delete(guest.vmid);
    },
    /** The result lists the requests since now, as "POST /nodes/…". */
    record() {
      const start = simulator.requests.length;
      const all = () =>
        simulator.requests.slice(start).map(({ method, path }) => `${method} ${path.replace("/api2/json", "")}`);
      return { all, writes: () => all().filter((request) => !request.startsWith("GET")) };
    },
  };
}

/** Every host name leads to the simulator, but for those that begin with "down". */
function transportTo(simulator: ProxmoxSimulator, life: { killed: boolean }): Transport {
  return {
    async exchange(wire) {
      if (life.killed) throw new TransportError("rejected", wire, "the driver was killed");
      if (wire.url.hostname.startsWith("down")) throw new TransportError("unsent", wire, "the connection was refused");
      const response = await simulator.fetch(new Request(wire.url, wire)).catch(() => {
        throw new TransportError("lost", wire, "the connection broke before the answer");
      });
      const { status, statusText } = response;
      return { status, statusText, headers: Object.fromEntries(response.headers), text: await response.text() };
    },
    close() {},
  };
}
