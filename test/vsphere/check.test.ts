import { pino } from "pino";
import { describe, expect, it } from "vitest";
import { requestFor } from "../../src/conformance/requests.js";
import type { Rig } from "../../src/conformance/rig.js";
import { createDriver } from "../../src/driver/driver.js";
import { formatFault } from "../../src/kit/faults.js";
import { vsphere } from "../../src/providers/vsphere/entry.js";
import { onRig, type VsphereHarness } from "./harness.js";

const GIB = 2 ** 30;

async function check(rig: Rig<VsphereHarness>, spec: object = {}, secret: Record<string, string> = {}) {
  const driver = createDriver({ providers: [vsphere], clock: rig.clock, env: {}, log: pino({ level: "silent" }) });
  const requests = rig.record();
  const findings = await driver.checkClass(requestFor(rig.harness.classWith(spec, secret))).finally(driver.close);
  expect(requests("write")).toEqual([]);
  const lines = (level: string) => findings.filter((one) => one.level === level).map(formatFault);
  const room = findings.find((one) => one.room !== undefined)?.room;
  const size = findings.find((one) => one.size)?.size;
  return { ok: lines("ok"), warnings: lines("warning"), faults: lines("fault"), room, size };
}

describe.concurrent("check", () => {
  it(
    "passes a right class, and says what each name means",
    onRig(async (rig) => {
      const everything = { systemDisk: { size: 11 }, memoryReservationLockedToMax: true, customization: "vcsim-linux" };
      const { ok, faults } = await check(rig, { ...everything, templateVM: "ubuntu" });
      expect(faults).toEqual([]);
      expect(ok).toEqual(
        expect.arrayContaining([
          expect.stringMatching(/^secret: logged in to VMware vCenter/),
          "providerSpec.templateVM: found /DC0/vm/templates/ubuntu",
          "providerSpec.computeCluster: found /DC0/host/DC0_C0",
          "providerSpec.network: found /DC0/network/DC0_DVPG0",
          expect.stringMatching(/^secret.userData: .*vApp property user-data, with \d+ of 65535 bytes/),
          expect.stringContaining("has the privileges"),
        ]),
      );
    }),
  );

  it(
    "tells a machine's size, of which the template gives what the class leaves open",
    onRig(async (rig) => {
      const { size } = await check(rig, { numCpus: 3, memory: undefined });
      expect(size).toEqual({ cpus: 3, memoryMiB: 32 });
    }),
  );

  it(
    "reports every wrong name in one run",
    onRig(async (rig) => {
      const wrong = { folder: "a", templateVM: "b", computeCluster: "c", datastore: "d", network: "e" };
      const { faults } = await check(rig, wrong);
      expect(faults.map((line) => line.split(":")[0])).toEqual(Object.keys(wrong).map((key) => `providerSpec.${key}`));
    }),
  );

  it(
    "reports a rejected login, and nothing else",
    onRig(async (rig) => {
      const { ok, faults } = await check(rig, {}, { vspherePassword: "not-the-password" });
      expect({ ok, faults }).toEqual({ ok: [], faults: [expect.stringMatching(/^secret: .*InvalidLogin/)] });
    }),
  );

  it(
    "names each privilege that this class needs and the user lacks",
    onRig(async (rig) => {
      const config = ["RemoveDisk", "AddNewDisk", "DiskExtend", "UpgradeVirtualHardware"].map(
        (one) => `VirtualMachine.Config.${one}`,
      );
      await rig.harness.server.control("knobs", {
        knobs: { denied: [...config, "Network.Assign", "Resource.ColdMigrate"] },
      });
      const { faults, warnings } = await check(rig);
      expect(faults).toEqual([
        "providerSpec.folder: the user lacks the privilege VirtualMachine.Config.RemoveDisk on /DC0/vm/gardener",
        "providerSpec.folder: the user lacks the privilege VirtualMachine.Config.AddNewDisk on /DC0/vm/gardener",
        "providerSpec.network: the user lacks the privilege Network.Assign on /DC0/network/DC0_DVPG0",
      ]);
      expect(warnings).toContainEqual(expect.stringContaining("UpgradeVirtualHardware"));
      expect(warnings).toContainEqual(expect.stringMatching(/Resource.ColdMigrate.*a waiting clone cannot move/));
    }),
  );

  it(
    "names DRS or Storage DRS where it is off, and the class leaves it a choice",
    onRig(async (rig) => {
      const inPod = { datastoreCluster: "DC0_POD0" };
      expect((await check(rig, inPod)).faults).toEqual([]);
      await rig.harness.server.control("knobs", { knobs: { noDrs: true, noStorageDrs: true } });
      expect((await check(rig)).faults).toEqual([
        "providerSpec.computeCluster: DRS is off in /DC0/host/DC0_C0; turn it on, or set hostSystem",
      ]);
      expect((await check(rig, { ...inPod, hostSystem: "DC0_C0_H0" })).faults).toEqual([
        expect.stringMatching(/^providerSpec.datastoreCluster: Storage DRS is off in .*DC0_POD0/),
      ]);
      for (const spec of [{ hostSystem: "DC0_C0_H0" }, { computeCluster: undefined, resourcePool: "DC0_C0_RP1" }]) {
        expect((await check(rig, spec)).faults).toEqual([]);
      }
    }),
  );

  it(
    "reports user data that is too large, or that goes nowhere",
    onRig(async (rig) => {
      const { faults } = await check(rig, { templateVM: "ubuntu" }, { userData: "#".repeat(60_000) });
      expect(faults).toEqual(["secret.userData: has 80000 bytes as it travels; the limit is 65535"]);
      expect((await check(rig, { vapp: {} })).warnings).toContainEqual(expect.stringContaining("is not delivered"));
    }),
  );

  it(
    "counts the room that the datastore and the hosts leave",
    onRig(async (rig) => {
      const { control } = rig.harness.server;
      // A machine takes 10 GiB of disk and 512 MiB of swap.
      await control("free-space", { name: "LocalDS_0", bytes: 21 * GIB });
      expect((await check(rig)).room).toBe(2);
      await control("free-space", { name: "LocalDS_0", bytes: 21 * GIB - 1 });
      expect((await check(rig)).room).toBe(1);

      // Each of the three hosts has two threads, and under 3 GiB free.
      await control("free-space", { name: "LocalDS_0", bytes: 1000 * GIB });
      expect((await check(rig, { memory: 2048 })).room).toBe(3);
      expect(await check(rig, { numCpus: 4 })).toMatchObject({ room: 0, faults: [] });
    }),
  );
});
