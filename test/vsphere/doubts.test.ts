/** What is removed and what is spared when marks are old, or a VM changes in the middle of a call. */
import { describe, expect, it } from "vitest";
import { outcomeOf } from "../../src/conformance/calls.js";
import { cut } from "../../src/conformance/proxy.js";
import type { Rig } from "../../src/conformance/rig.js";
import { DEFAULT_PERIOD_MS } from "../../src/driver/period.js";
import { callsOf, expectLeft, methodOf, onRig, type VsphereHarness } from "./harness.js";
import { TAGS } from "./server.js";

type VsphereRig = Rig<VsphereHarness>;

describe.concurrent("a VM whose marks do not name its disks, as upstream's", () => {
  /** It has the template's two disks, and a person's. */
  async function unrecorded(rig: VsphereRig) {
    const { control } = rig.harness.server;
    await control("add-disk", { name: "plain" });
    const { providerID, server } = await rig.machine("node");
    await control("options", { vm: server.id, options: { "mcm-driver.disks": "" } });
    const { volumes } = await control("attach", { vm: server.id, inside: true });
    return { providerID, volumes };
  }

  it.for([
    ["templates/plain", 2],
    ["templates/gone", 1],
  ] as const)("goes, by the template %s, with %i disks, and the others are only detached", ([templateVM, count]) =>
    onRig(async (rig) => {
      const { providerID, volumes } = await unrecorded(rig);
      const machineClass = rig.harness.classWith({ templateVM });
      const { report } = await rig.calls.delete("node", { providerID, machineClass });
      expect(report.parts.filter(({ kind }) => kind === "disk")).toHaveLength(count);
      expect(report.warnings).toHaveLength(3 - count);
      expect(await rig.harness.server.control("state", {})).toMatchObject({ vms: [], volumes });
      await expectLeft(rig);
    })(),
  );

  it(
    "keeps running while its template cannot be read",
    onRig(async (rig) => {
      const { providerID } = await unrecorded(rig);
      await rig.restart();
      rig.proxy.intercept((request, pass) => (methodOf(request) === "FindByInventoryPath" ? cut() : pass()));
      expect(await outcomeOf(rig.calls.delete("node", { providerID }))).toMatchObject({ code: "Unavailable" });
      expect(await rig.harness.vms()).toMatchObject([{ powerState: "poweredOn", disks: { length: 3 } }]);
      await expectLeft(rig, "node");
    }),
  );
});

describe.concurrent("a delete", () => {
  /** Deletes a running machine, to which the event happens as soon as it is powered off. */
  async function deleteAround(rig: VsphereRig, event: (vm: string) => Promise<unknown>) {
    const { providerID, server } = await rig.machine("node");
    rig.proxy.intercept(async (request, pass) => {
      const answer = await pass();
      if (methodOf(request) === "PowerOffVM_Task") await event(server.id);
      return answer;
    });
    return outcomeOf(rig.calls.delete("node", { providerID }));
  }

  it(
    "leaves a VM that is renamed after its power-off",
    onRig(async (rig) => {
      const outcome = await deleteAround(rig, (vm) => rig.harness.server.control("rename", { vm, name: "forensics" }));
      expect(outcome).toMatchObject({ code: "Aborted" });
      await expectLeft(rig, "forensics");
    }),
  );

  it(
    "leaves a VM whose disks vCenter stops telling after its power-off",
    onRig(async (rig) => {
      const { control } = rig.harness.server;
      const outcome = await deleteAround(rig, (vm) => control("knobs", { knobs: { inaccessible: [vm] } }));
      expect(outcome.message).toContain("is inaccessible");
      await control("knobs", { knobs: {} });
      await expectLeft(rig, "node");
    }),
  );

  it(
    "succeeds if somebody else destroys the VM after its power-off",
    onRig(async (rig) => {
      const { control } = rig.harness.server;
      const destroy = (vm: string) => control("power", { vm, on: true }).then(() => control("remove", { vm }));
      expect(await deleteAround(rig, destroy)).toMatchObject({ code: "OK" });
      await expectLeft(rig);
    }),
  );

  it(
    "succeeds if somebody else destroys the VM before its snapshots are read",
    onRig(async (rig) => {
      const { control } = rig.harness.server;
      const { providerID, server } = await rig.machine("node");
      await control("snapshot", { vm: server.id });
      rig.proxy.intercept(async ({ body }, pass) => {
        if (body.includes("layoutEx.snapshot")) await control("remove", { vm: server.id });
        return pass();
      });
      await rig.calls.delete("node", { providerID });
      await expectLeft(rig);
    }),
  );

  it(
    "goes by the VM, and sends no second destroy, if vCenter has forgotten the task",
    onRig(async (rig) => {
      const { providerID } = await rig.machine("node");
      rig.proxy.intercept(async (request, pass) => {
        const answer = await pass();
        if (methodOf(request) !== "Destroy_Task") return answer;
        return { ...answer, body: String(answer.body).replace(/>task-\d+</, ">task-0<") };
      });
      await rig.calls.delete("node", { providerID });
      expect(await callsOf(rig.harness, "Destroy_Task")).toBe(1);
      await expectLeft(rig);
    }),
  );

  it(
    "waits for another's running task, and spares the volume which that attaches",
    onRig(async (rig) => {
      const { control } = rig.harness.server;
      const { providerID, server } = await rig.machine("node");
      let looks = 0;
      rig.proxy.intercept(async (_, pass) => {
        const answer = await pass();
        if (!String(answer.body).includes("info.state") || ++looks > 3) return answer;
        if (looks === 3) await control("attach", { vm: server.id, inside: true });
        return { ...answer, body: String(answer.body).replaceAll(">success<", ">running<") };
      });
      const { report } = await rig.calls.delete("node", { providerID });
      const { volumes } = await control("state", {});
      expect(volumes).toHaveLength(1);
      expect(report.warnings).toEqual([expect.stringContaining(volumes[0])]);
      await expectLeft(rig);
    }),
  );

  it(
    "takes neither of two VMs of upstream's in the folder that share a BIOS UUID",
    onRig(async (rig) => {
      const { control } = rig.harness.server;
      const [{ id, uuid }] = (await control("plant", { names: ["old"], attributes: TAGS })).vms;
      await control("copy", { vm: id, name: "restored", folder: "gardener" });
      const { message } = await outcomeOf(rig.calls.delete("old", { providerID: `vsphere://lab/${uuid}` }));
      expect(message).toContain("either may be the copy");
      await expectLeft(rig, "old", "restored");
    }),
  );

  it(
    "under a mistyped folder is not held up by someone else's VM of that name",
    onRig(async (rig) => {
      await rig.harness.server.control("plant", { names: ["node"] });
      await rig.calls.delete("node", { machineClass: rig.harness.classWith({ folder: "hidden" }) });
      await expectLeft(rig, "node");
    }),
  );
});

describe.concurrent("a kept clone stays", () => {
  async function keep({ calls, clock, harness }: VsphereRig) {
    await harness.setCapacity("full");
    expect(await outcomeOf(calls.create("node"))).toMatchObject({ code: "ResourceExhausted" });
    await harness.setCapacity("free");
    clock.advance(DEFAULT_PERIOD_MS);
    return (await harness.vms())[0];
  }

  /** Another class finds the datastore full, which makes the driver release what it may. */
  async function askForItsSpace({ calls, harness }: VsphereRig) {
    await harness.server.control("knobs", { knobs: { noSpace: true } });
    const machineClass = { ...harness.machineClass, name: "other" };
    expect((await outcomeOf(calls.create("hungry", { machineClass }))).message).toContain("NoDiskSpace");
  }

  it(
    "when its class changes while it has another's disk",
    onRig(async (rig) => {
      const { id } = await keep(rig);
      const { volumes } = await rig.harness.server.control("attach", { vm: id });
      await rig.calls.create("node", { machineClass: rig.harness.classWith({ systemDisk: { size: 15 } }) });
      expect(await rig.harness.vms()).toMatchObject([{ id, disks: { length: 2 } }]);
      rig.spare(volumes.map((file) => ({ id: file })));
    }),
  );

  it(
    "when its move ends with no answer",
    onRig(async (rig) => {
      const { id } = await keep(rig);
      rig.proxy.intercept((request, pass) => (methodOf(request) === "RelocateVM_Task" ? cut() : pass()));
      const machineClass = rig.harness.classWith({ hostSystem: "DC0_H0" });
      expect(await outcomeOf(rig.calls.create("node", { machineClass }))).toMatchObject({ code: "Unavailable" });
      expect(await rig.harness.vms()).toMatchObject([{ id }]);
    }),
  );

  it(
    "in a release while it runs, even if vCenter's events do not show its start",
    onRig(async (rig) => {
      const { id } = await keep(rig);
      await rig.harness.server.control("power", { vm: id, on: true });
      rig.proxy.intercept(async (request, pass) => {
        const answer = await pass();
        if (methodOf(request) !== "QueryEvents") return answer;
        return { ...answer, body: String(answer.body).replace(/<returnval.*<\/returnval>/s, "") };
      });
      await askForItsSpace(rig);
      expect(await callsOf(rig.harness, "Destroy_Task")).toBe(0);
      expect(await rig.harness.vms()).toMatchObject([{ id, powerState: "poweredOn" }]);
    }),
  );

  it(
    "in a release after a start on another host has ended with no answer",
    onRig(async (rig) => {
      const { id, host } = await keep(rig);
      await rig.harness.server.control("knobs", { knobs: { fullHosts: [host] } });
      const namesHost = (request) => methodOf(request) === "PowerOnVM_Task" && request.body.includes("<host");
      rig.proxy.intercept((request, pass) => (namesHost(request) ? cut() : pass()));
      expect(await outcomeOf(rig.calls.create("node"))).toMatchObject({ code: "Unavailable" });
      await askForItsSpace(rig);
      expect(await rig.harness.vms()).toMatchObject([{ id }]);
    }),
  );
});
