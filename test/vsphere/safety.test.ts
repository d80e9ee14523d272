/** What may go without a Machine's own order, and what a delete must spare. */
import { describe, expect, it } from "vitest";
import { outcomeOf } from "../../src/conformance/calls.js";
import { cut } from "../../src/conformance/proxy.js";
import type { Rig } from "../../src/conformance/rig.js";
import { DEFAULT_PERIOD_MS } from "../../src/driver/period.js";
import { expectLeft, methodOf, onRig, type VsphereHarness } from "./harness.js";
import { TAGS } from "./server.js";

type VsphereRig = Rig<VsphereHarness>;

const REFUSED = { code: "FailedPrecondition" };

describe.concurrent("a copy with the original's BIOS UUID and marks", () => {
  it(
    "is not the machine when it takes the place of the renamed original",
    onRig(async (rig) => {
      const { control } = rig.harness.server;
      const { providerID, server } = await rig.machine("node");
      await control("rename", { vm: server.id, name: "original" });
      await control("copy", { vm: server.id, name: "node", folder: "gardener" });
      expect(await rig.calls.list()).toEqual([]);
      await rig.calls.delete("node");
      expect(await outcomeOf(rig.calls.delete("node", { providerID }))).toMatchObject(REFUSED);
      expect(await outcomeOf(rig.calls.create("node"))).toMatchObject({ code: "AlreadyExists" });
      await expectLeft(rig, "node", "original");
    }),
  );

  it(
    "survives, in another folder, two deletes of a VM that upstream made",
    onRig(async (rig) => {
      const { control } = rig.harness.server;
      const [{ id, uuid }] = (await control("plant", { names: ["old"], attributes: TAGS })).vms;
      await control("copy", { vm: id, name: "old", folder: "other" });
      const providerID = `vsphere://lab/${uuid}`;
      await rig.calls.delete("old", { providerID });
      expect(await outcomeOf(rig.calls.delete("old", { providerID }))).toMatchObject(REFUSED);
      expect(await rig.harness.vms()).toMatchObject([{ folder: "other" }]);
      await expectLeft(rig, "old");
    }),
  );
});

describe.concurrent("the place", () => {
  it(
    "a VM that was moved to another folder, or lies in another datacenter, is neither deleted nor gone",
    onRig(async (rig) => {
      const { control } = rig.harness.server;
      const { providerID, server } = await rig.machine("node");
      await control("add-datacenter", { name: "DC1" });
      await rig.restart();
      const machineClass = rig.harness.classWith({ datacenter: "DC1" });
      expect(await outcomeOf(rig.calls.delete("node", { providerID, machineClass }))).toMatchObject(REFUSED);
      await control("move", { vm: server.id, folder: "other" });
      expect(await outcomeOf(rig.calls.status("node", { providerID }))).toMatchObject(REFUSED);
      expect(await outcomeOf(rig.calls.delete("node", { providerID }))).toMatchObject(REFUSED);
      await expectLeft(rig, "node");
    }),
  );

  it(
    "a class's new region changes no listed ID, for which the collector would delete the whole pool",
    onRig(async (rig) => {
      const { providerID } = await rig.machine("node");
      const machineClass = rig.harness.classWith({ region: "renamed" });
      expect(await rig.calls.list({ machineClass })).toMatchObject([{ providerId: providerID }]);
    }),
  );

  it(
    "a renamed VM of upstream's is not listed",
    onRig(async (rig) => {
      const { control } = rig.harness.server;
      const [{ id }] = (await control("plant", { names: ["old"], attributes: TAGS })).vms;
      await control("rename", { vm: id, name: "old-forensics" });
      expect(await rig.calls.list()).toEqual([]);
      await expectLeft(rig, "old-forensics");
    }),
  );
});

describe.concurrent("a delete", () => {
  it(
    "takes every disk of the clone wherever it is by now, and warns of the one that it only detaches",
    onRig(async (rig) => {
      const { control } = rig.harness.server;
      await control("add-disk", { name: "plain" });
      const { providerID, server } = await rig.machine("node");
      await control("move-root", { vm: server.id });
      const { volumes } = await control("attach", { vm: server.id, inside: true });
      expect(volumes).toHaveLength(2);
      const { report } = await rig.calls.delete("node", { providerID });
      expect(report.parts.map(({ kind }) => kind)).toEqual(["vm", "disk", "disk"]);
      expect(report.warnings).toEqual([expect.stringContaining(volumes[1])]);
      expect((await control("state", {})).volumes).toEqual([volumes[1]]);
      await expectLeft(rig);
    }),
  );

  it(
    "leaves a VM running whose snapshot holds a disk that has been detached since",
    onRig(async (rig) => {
      const { control } = rig.harness.server;
      const { providerID, server } = await rig.machine("node");
      await control("attach", { vm: server.id, inside: true });
      await control("snapshot", { vm: server.id });
      await control("detach", { vm: server.id });
      expect((await outcomeOf(rig.calls.delete("node", { providerID }))).message).toContain(
        "remove the VM's snapshots",
      );
      expect(await rig.harness.vms()).toMatchObject([{ powerState: "poweredOn" }]);
      await expectLeft(rig, "node");
    }),
  );
});

describe.concurrent("a release leaves a clone", () => {
  const power = (rig: VsphereRig, vm: string, on: boolean) => rig.harness.server.control("power", { vm, on });

  it.for<[string, (rig: VsphereRig, vm: string) => Promise<unknown>]>([
    [
      "whose start was taken for lost, and that ran and was stopped",
      async (rig, vm) => {
        let isCut = false;
        rig.proxy.intercept(async (request, pass) => {
          const answer = isCut ? undefined : await pass();
          isCut ||= methodOf(request) === "PowerOnVM_Task";
          return isCut ? cut() : answer;
        });
        expect(await outcomeOf(rig.calls.create("node"))).toMatchObject({ code: "Unavailable" });
        rig.proxy.intercept(undefined);
        await rig.calls.status("node");
        await power(rig, vm, false);
      },
    ],
    ["that a person has started and stopped", (rig, vm) => power(rig, vm, true).then(() => power(rig, vm, false))],
    [
      "that an earlier process made",
      async (rig) => {
        await rig.restart();
        await rig.harness.setCapacity("full");
        expect(await outcomeOf(rig.calls.create("node"))).toMatchObject({ code: "ResourceExhausted" });
      },
    ],
  ])("%s", ([, event]) =>
    onRig(async (rig) => {
      const { calls, harness } = rig;
      await harness.setCapacity("full");
      expect(await outcomeOf(calls.create("node"))).toMatchObject({ code: "ResourceExhausted" });
      await harness.setCapacity("free");
      rig.clock.advance(DEFAULT_PERIOD_MS);
      await event(rig, (await harness.vms())[0].id);

      await harness.server.control("knobs", { knobs: { noSpace: true } });
      const machineClass = { ...harness.machineClass, name: "other" };
      expect((await outcomeOf(calls.create("hungry", { machineClass }))).message).toContain("NoDiskSpace");
      expect(await harness.vms()).toMatchObject([{ name: "node" }]);
    })(),
  );
});
