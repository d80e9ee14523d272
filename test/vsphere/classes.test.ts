import { randomBytes } from "node:crypto";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { outcomeOf } from "../../src/conformance/calls.js";
import { startDriver } from "../../src/conformance/driver.js";
import { requestFor } from "../../src/conformance/requests.js";
import type { Rig } from "../../src/conformance/rig.js";
import { createTestClock } from "../../src/conformance/test-clock.js";
import { vsphere } from "../../src/providers/vsphere/entry.js";
import { methodOf, onRig, type VsphereHarness } from "./harness.js";
import { classFor, startServer, TAGS, USER_DATA } from "./server.js";

const IN_POD = { datastoreCluster: "DC0_POD0" };
const ADD_DISK = "VirtualMachine.Config.AddNewDisk";

async function vmFor({ calls, harness }: Rig<VsphereHarness>, spec: object, name = calls.newName()) {
  await calls.create(name, { machineClass: harness.classWith(spec) });
  return (await harness.vms()).find((vm) => vm.name === name);
}

describe.concurrent("a class", () => {
  it(
    "gives a VM its size, options and attributes, and what the CPI and CSI need",
    onRig(async (rig) => {
      const tags = { ...TAGS, "a<b>": `"x" & 'y'\r\n007` };
      const spec = {
        numCpus: 4,
        memory: 1024,
        memoryReservationLockedToMax: true,
        guestId: "debian11_64Guest",
        systemDisk: { size: 20 },
        extraConfig: { "sched.swap.vmxSwapEnabled": "false", note: "</value>" },
        force: true,
        tags,
      };
      expect(await vmFor(rig, spec, "node")).toMatchObject({
        folder: "gardener",
        cpus: 4,
        memory: 1024,
        memoryLocked: true,
        guestId: "debian11_64Guest",
        disks: [{ bytes: 20 * 2 ** 30, file: expect.stringMatching(/^\[LocalDS_0] node\//) }],
        options: spec.extraConfig,
        attributes: tags,
        diskUuid: true,
        version: "vmx-15",
      });
      const requests = rig.record();
      await vmFor(rig, spec, "node");
      expect(requests("write"), "after reading every value back").toEqual([]);
    }),
  );

  it(
    "is placed by host, cluster or pool, and by datastore or datastore cluster",
    onRig(async (rig) => {
      const onHost = await vmFor(rig, { hostSystem: "DC0_C0_H2" });
      expect(onHost).toMatchObject({ host: "DC0_C0_H2", pool: "Resources" });
      const inCluster = await vmFor(rig, { resourcePool: "outranked" });
      expect(inCluster).toMatchObject({ host: expect.stringMatching(/^DC0_C0_H/), pool: "Resources" });
      const inPool = await vmFor(rig, { computeCluster: undefined, resourcePool: "DC0_C0_RP1" });
      expect(inPool).toMatchObject({ pool: "DC0_C0_RP1", vmx: expect.stringMatching(/^\[LocalDS_0]/) });
      expect((await vmFor(rig, IN_POD))?.vmx).toMatch(/^\[LocalDS_1]/);
    }),
  );

  it(
    "names things by name or by path, and may leave out the only datacenter",
    onRig(async (rig) => {
      const byName = { datacenter: undefined, folder: "nested", templateVM: "plain" };
      const byPath = { folder: "/DC0/vm/gardener/nested", templateVM: "/DC0/vm/templates/plain" };
      for (const spec of [byName, byPath]) expect(await vmFor(rig, spec)).toMatchObject({ folder: "nested" });
      const machineClass = rig.harness.classWith({ folder: "gardener/nested" });
      expect(await rig.calls.list({ machineClass })).toHaveLength(2);
      expect(await rig.calls.list()).toEqual([]);
    }),
  );

  it(
    "plugs the card into a standard network, or into the port group of the chosen switch",
    onRig(async (rig) => {
      const standard = await vmFor(rig, { network: "VM Network" });
      expect(standard?.cards).toMatchObject([{ backing: { deviceName: "VM Network" } }]);
      const { switches } = await rig.harness.server.control("state", {});
      for (const switchUuid of [switches.east, switches.west]) {
        const distributed = await vmFor(rig, { network: "nodes", switchUuid });
        expect(distributed?.cards).toMatchObject([{ backing: { port: { switchUuid } } }]);
      }
    }),
  );

  it(
    "hands no MAC address or port of the template's cards on to its VMs",
    onRig(async (rig) => {
      await rig.harness.server.control("pin-cards", { name: "plain" });
      let request = "";
      rig.proxy.intercept((one, pass) => {
        if (methodOf(one) === "CloneVM_Task") request = String(one.body);
        return pass();
      });
      const cards = [await vmFor(rig, {}), await vmFor(rig, {})].flatMap((vm) => vm?.cards ?? []);
      expect(new Set(cards.map(({ macAddress }) => macAddress)).size).toBe(4);
      expect(JSON.stringify(cards)).not.toMatch(/manual|00:50:56:00:00:0|externalId|portKey/);
      // Only an empty value takes it off, which the simulator cannot tell from none.
      expect(request.match(/<externalId><\/externalId>/g)).toHaveLength(2);
    }),
  );

  it(
    "keeps the template's cores per socket, or takes the most that its CPUs fill",
    onRig(async (rig) => {
      await rig.harness.server.control("one-socket", { name: "plain", cores: 4 });
      for (const [cpus, coresPerSocket] of [
        [8, 4],
        [6, 3],
        [2, 2],
        [5, 1],
      ]) {
        expect(await vmFor(rig, { numCpus: cpus })).toMatchObject({ cpus, coresPerSocket, powerState: "poweredOn" });
      }
    }),
  );

  it.for([
    [{ noDrs: true }, {}, "InvalidArgument", /^providerSpec.computeCluster: DRS is off in \/DC0\/host\/DC0_C0/],
    [{ noStorageDrs: true }, IN_POD, "InvalidArgument", /^providerSpec.datastoreCluster: Storage DRS is off/],
    [{ roomAfterMove: true }, IN_POD, "ResourceExhausted", /DRS recommends nothing/],
    [{ denied: [ADD_DISK] }, {}, "PermissionDenied", /the privilege VirtualMachine.Config.AddNewDisk is missing/],
  ] as const)("makes no VM, and says why, on a vCenter with %j", ([knobs, spec, code, message]) =>
    onRig(async (rig) => {
      await rig.harness.server.control("knobs", { knobs });
      expect(await outcomeOf(vmFor(rig, spec))).toEqual({ code, message: expect.stringMatching(message) });
      expect(await rig.harness.vms()).toEqual([]);
    })(),
  );

  it(
    "delivers user data by the template's vApp properties, or else by guestinfo",
    onRig(async (rig) => {
      const ubuntu = await vmFor(rig, { templateVM: "ubuntu" }, "a");
      expect(ubuntu?.vApp).toEqual({ hostname: "a", "user-data": btoa(USER_DATA), password: " ", "instance-id": " " });
      const flatcar = await vmFor(rig, { templateVM: "flatcar" });
      expect(flatcar?.vApp["guestinfo.ignition.config.data"]).toContain(btoa(USER_DATA));
      expect((await vmFor(rig, {}))?.options).toMatchObject({
        "guestinfo.userdata": btoa(USER_DATA),
        "guestinfo.userdata.encoding": "base64",
      });
      const own = await vmFor(rig, { templateVM: "ubuntu", vapp: { properties: { hostname: "own" } } });
      expect(own?.vApp).toMatchObject({ hostname: "own", "user-data": " " });
      // This template's vApp section is of no use to cloud-init.
      const other = await vmFor(rig, { templateVM: "flatcar", guestId: "ubuntu64Guest" });
      expect(other?.options["guestinfo.userdata"]).toBe(btoa(USER_DATA));
    }),
  );

  it(
    "applies a stored customization",
    onRig(async (rig) => {
      const vm = await vmFor(rig, { customization: "vcsim-linux" }, "node");
      expect(vm).toMatchObject({ hostName: expect.stringMatching(/^node/) });
    }),
  );

  it(
    "with waitForIP is created only once the guest reports an address",
    onRig(async ({ calls, harness, proxy }) => {
      let looks: number | undefined;
      proxy.intercept(async (request, pass) => {
        if (methodOf(request) === "PowerOnVM_Task") looks = 0;
        if (looks !== undefined && ++looks === 6) {
          const vm = (await harness.vms())[0]?.id ?? "";
          await harness.server.control("options", { vm, options: { "SET.guest.ipAddress": "192.0.2.7" } });
        }
        return pass();
      });
      const { addresses } = await calls.create("node", { machineClass: harness.classWith({ waitForIP: true }) });
      expect(addresses).toEqual([{ type: "InternalIP", address: "192.0.2.7" }]);
    }),
  );

  it(
    "that does not fit the inventory is refused by field, before any write",
    onRig(async (rig) => {
      const refusals: [object, RegExp, Record<string, string>?][] = [
        [{ datacenter: "DC1" }, /datacenter: .*"DC1" \(did you mean "DC0"/],
        [{ folder: "gardner" }, /folder: .*did you mean "gardener"/],
        [{ templateVM: "templates/plan", network: "none" }, /templateVM: .*did you mean "plain".*network: .*"none"/],
        [
          { computeCluster: undefined, resourcePool: "Resources" },
          /resourcePool: "Resources" can mean .*give the path/,
        ],
        [{ network: "nodes" }, /switchUuid: must pick one/],
        [{ systemDisk: { size: 5 } }, /systemDisk.size: must be at least 10/],
        [{ vapp: { properties: { color: "red" } } }, /vapp.properties: .*color/],
        [{}, /userData: has \d+ bytes .* limit is 65535/, { userData: randomBytes(80_000).toString("base64") }],
      ];
      const requests = rig.record();
      for (const [spec, message, secret] of refusals) {
        const outcome = await outcomeOf(
          rig.calls.create("node", { machineClass: rig.harness.classWith(spec, secret) }),
        );
        expect(outcome).toEqual({ code: "InvalidArgument", message: expect.stringMatching(message) });
      }
      expect(requests("write")).toEqual([]);
    }),
  );
});

it(
  "is tested on a server that refuses children in the wrong order",
  onRig(async ({ harness }) => {
    const body = `<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body><Login xmlns="urn:vim25">
      <_this type="SessionManager">SessionManager</_this><password>b</password><userName>a</userName>
      </Login></Body></Envelope>`;
    const answer = await fetch(`${harness.server.url}/sdk`, { method: "POST", body });
    expect(await answer.text()).toContain("Login: userName is unknown or out of order");
  }),
);

it("verifies vCenter's certificate, unless the Secret says otherwise", async () => {
  const folder = await mkdtemp(join(tmpdir(), "mcm-driver-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const server = await startServer("-certificate", join(folder, "ca.pem"));
  onTestFinished(server.close);
  const driver = await startDriver({ providers: [vsphere], clock: createTestClock() });
  onTestFinished(driver.close);

  const good = classFor(new URL(server.url).host);
  const list = (more: object) =>
    outcomeOf(driver.api.listMachines(requestFor({ ...good, secret: { ...good.secret, ...more } })));
  expect(await list({})).toEqual({ code: "FailedPrecondition", message: expect.stringContaining("TLS failed") });
  expect(await list({ caCert: await readFile(join(folder, "ca.pem"), "utf8") })).toMatchObject({ code: "OK" });
  expect(await list({ vsphereInsecureSSL: "True\n" })).toMatchObject({ code: "OK" });
});
