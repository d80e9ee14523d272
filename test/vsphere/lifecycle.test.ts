import { describe, expect, it } from "vitest";
import { outcomeOf } from "../../src/conformance/calls.js";
import type { Rig } from "../../src/conformance/rig.js";
import { DEFAULT_PERIOD_MS } from "../../src/driver/period.js";
import { callsOf, methodOf, onRig, type VsphereHarness } from "./harness.js";
import { TAGS } from "./server.js";

/** Ends when the server has answered the next call of this method. */
function nextCall({ proxy }: Rig, method: string) {
  return new Promise<void>((resolve) =>
    proxy.intercept((request, pass) => pass().finally(() => methodOf(request) === method && resolve())),
  );
}

async function killDuringClone(rig: Rig<VsphereHarness>, name: string) {
  await rig.harness.server.control("knobs", { knobs: { holdClones: true } });
  const cloning = nextCall(rig, "CloneVM_Task");
  const creating = outcomeOf(rig.calls.create(name));
  await cloning;
  await rig.restart();
  expect((await creating).code).not.toBe("OK");
  expect(await rig.harness.vms()).toEqual([]);
}

describe.concurrent("a shortage", () => {
  it(
    "clones once for a power-on that is refused three times, and then only powers on",
    onRig(async (rig) => {
      const { calls, clock, harness } = rig;
      await harness.setCapacity("full");
      for (let attempt = 0; attempt < 3; attempt++) {
        expect(await outcomeOf(calls.create("node"))).toEqual({
          code: "ResourceExhausted",
          message: expect.stringMatching(
            /InsufficientMemoryResourcesFault; kept for the next attempt: the VM node \(vm-\d+\)/,
          ),
        });
        expect(await harness.vms()).toMatchObject([{ name: "node", powerState: "poweredOff" }]);
        clock.advance(DEFAULT_PERIOD_MS);
      }
      await harness.setCapacity("free");
      await rig.machine("node");
      const seen = (await harness.server.control("state", {})).calls;
      expect(seen).toMatchObject({ CloneVM_Task: 1, ReconfigVM_Task: 1, SetField: 2, PowerOnVM_Task: 4 });
      expect(seen.Destroy_Task).toBeUndefined();
    }),
  );

  it(
    "gives a kept clone the user data of the attempt that starts it",
    onRig(async ({ calls, clock, harness }) => {
      await harness.setCapacity("full");
      await outcomeOf(calls.create("node"));
      await harness.setCapacity("free");
      clock.advance(DEFAULT_PERIOD_MS);
      await calls.create("node", { machineClass: harness.classWith({}, { userData: "#cloud-config\n# renewed" }) });
      expect((await harness.vms())[0]?.options["guestinfo.userdata"]).toBe(btoa("#cloud-config\n# renewed"));
    }),
  );

  it(
    "of datastore space takes back the clones that another class keeps, and no running VM",
    onRig(async (rig) => {
      const { calls, harness } = rig;
      await rig.machine("running");
      await harness.setCapacity("full");
      await outcomeOf(calls.create("kept"));
      await harness.server.control("knobs", { knobs: { noSpace: true } });
      const machineClass = { ...harness.machineClass, name: "pool-b" };
      expect(await outcomeOf(calls.create("new", { machineClass }))).toEqual({
        code: "ResourceExhausted",
        message: expect.stringContaining("NoDiskSpace"),
      });
      expect(await harness.vms()).toMatchObject([{ name: "running" }]);
    }),
  );
});

describe.concurrent("a driver that is killed during a slow clone", () => {
  it(
    "ends with one started VM after a restart",
    onRig(async (rig) => {
      await killDuringClone(rig, "node");
      const cloningAgain = nextCall(rig, "CloneVM_Task");
      const creating = rig.calls.create("node", { repeat: true });
      await cloningAgain;
      await rig.harness.server.control("knobs", { knobs: {} });
      await rig.expectMachine("node", (await creating).providerId);
      expect(await rig.harness.vms()).toMatchObject([{ attributes: TAGS }]);
    }),
  );

  it(
    "lists the late VM of a Machine that was deleted meanwhile, so that the orphan collector removes it",
    onRig(async (rig) => {
      await killDuringClone(rig, "node");
      await rig.calls.delete("node");
      const [late] = (await rig.harness.server.control("knobs", { knobs: {} })).vms;
      expect(late).toMatchObject({ powerState: "poweredOff" });
      expect(late?.attributes).toEqual({});
      expect(await rig.calls.list()).toMatchObject([{ name: "node", providerId: `vsphere://lab/${late?.uuid}` }]);
      await rig.calls.sweep();
      expect(await rig.harness.vms()).toEqual([]);
    }),
  );
});

describe.concurrent("an attached volume", () => {
  async function machineWithVolumes(rig: Rig<VsphereHarness>) {
    const { control } = rig.harness.server;
    const { providerID, server } = await rig.machine("node");
    await control("attach", { vm: server.id, firstClass: true });
    const { volumes } = await control("attach", { vm: server.id, firstClass: false });
    expect(volumes).toHaveLength(2);
    rig.spare(volumes.map((id) => ({ id })));
    return { control, providerID, vm: server.id, volumes };
  }

  it(
    "is lost with a VM that is destroyed as it is, so the tests below can fail",
    onRig(async (rig) => {
      const { control, vm } = await machineWithVolumes(rig);
      expect((await control("remove", { vm })).volumes).toEqual([]);
    }),
  );

  it(
    "keeps its file when the machine is deleted",
    onRig(async (rig) => {
      const { control, providerID, volumes } = await machineWithVolumes(rig);
      await rig.calls.delete("node", { providerID });
      expect(await control("state", {})).toMatchObject({ vms: [], volumes });
    }),
  );

  it(
    "that cannot be detached keeps the VM from being destroyed",
    onRig(async (rig) => {
      const { control, providerID, volumes } = await machineWithVolumes(rig);
      await control("knobs", { knobs: { diskLocked: true } });
      expect(await outcomeOf(rig.calls.delete("node", { providerID }))).toEqual({
        code: "FailedPrecondition",
        message: expect.stringMatching(/could not detach .*FileLocked; the VM is not destroyed/),
      });
      expect(await control("knobs", { knobs: {} })).toMatchObject({ vms: [{ disks: { length: 3 } }], volumes });
      expect(await callsOf(rig.harness, "Destroy_Task")).toBe(0);
    }),
  );

  it(
    "under a snapshot blocks the deletion, while a snapshot alone does not",
    onRig(async (rig) => {
      const { control, providerID, vm, volumes } = await machineWithVolumes(rig);
      await control("snapshot", { vm });
      expect((await outcomeOf(rig.calls.delete("node", { providerID }))).message).toMatch(/remove the VM's snapshots/);

      await control("snapshot", { vm: (await rig.machine("bare")).server.id });
      await rig.calls.delete("bare");
      expect(await control("state", {})).toMatchObject({ vms: [{ id: vm }], volumes });
      rig.spare([{ id: vm }]);
      rig.calls.attempted.clear();
    }),
  );
});

describe.concurrent("the login", () => {
  it(
    "is renewed once when the server says under HTTP 200 that it has ended, and the list is whole",
    onRig(async (rig) => {
      await Promise.all([rig.machine("a"), rig.machine("b")]);
      await rig.harness.server.control("end-logins", {});
      const answers: { status: number; body: string }[] = [];
      rig.proxy.intercept(async (_, pass) => {
        const answer = await pass();
        answers.push({ status: answer.status, body: String(answer.body) });
        return answer;
      });
      const requests = rig.record();
      expect(await rig.calls.list()).toMatchObject([{ name: "a" }, { name: "b" }]);
      expect(answers[0]).toEqual({ status: 200, body: expect.stringMatching(/missingSet.*NotAuthenticated/) });
      expect(requests("login")).toHaveLength(1);
    }),
  );

  it(
    "is shared by 50 concurrent calls on a cold driver, and ended on shutdown",
    onRig(async (rig) => {
      const { control } = rig.harness.server;
      const call = (index: number) => (index % 2 ? rig.calls.list() : rig.calls.delete(`node-${index}`));
      await Promise.all(Array.from({ length: 50 }, (_, index) => call(index)));
      expect(await control("state", {})).toMatchObject({ logins: 1, calls: { Login: 1 } });
      await rig.driver.close();
      expect(await control("state", {})).toMatchObject({ logins: 0, calls: { Logout: 1 } });
      await rig.startDriver();
    }),
  );

  it(
    "is tried once a minute with a wrong password, so that the account is not locked",
    onRig(async ({ calls, clock, harness }) => {
      const list = () => outcomeOf(calls.list({ machineClass: harness.wrongCredentials }));
      for (let count = 0; count < 6; count++) expect((await list()).code).toBe("Unauthenticated");
      expect(await callsOf(harness, "Login")).toBe(1);
      clock.advance(60_000);
      await list();
      expect(await callsOf(harness, "Login")).toBe(2);
    }),
  );
});

describe.concurrent("ownership", () => {
  const oldForm = { "kubernetes.io/cluster/shoot--dev--one": "1", "kubernetes.io/role/node": "1" };

  it.for([TAGS, oldForm])("adopts a VM that has only upstream's attributes %o", (attributes) =>
    onRig(async ({ calls, harness }) => {
      const [vm] = (await harness.server.control("plant", { names: ["old"], attributes })).vms;
      const providerId = `vsphere://lab/${vm?.uuid}`;
      expect(await calls.list()).toEqual([{ name: "old", providerId, leftover: false }]);
      expect(await calls.status("old", { providerID: providerId })).toMatchObject({ providerId, nodeName: "old" });
      const noRegion = harness.classWith({ region: "" });
      expect(await calls.list({ machineClass: noRegion })).toMatchObject([{ providerId: `vsphere:///${vm?.uuid}` }]);
      await calls.delete("old", { providerID: providerId });
      expect(await harness.vms()).toEqual([]);
    })(),
  );

  it.for([{}, { ...TAGS, "mcm.gardener.cloud/cluster": "shoot--dev--two" }])(
    "neither adopts nor touches a stranger's VM of the same name, with the attributes %o",
    (attributes) =>
      onRig(async (rig) => {
        const { calls, harness } = rig;
        const { vms } = await harness.server.control("plant", { names: ["node"], attributes });
        rig.spare(vms);
        const requests = rig.record();
        expect(await outcomeOf(calls.create("node"))).toMatchObject({ code: "AlreadyExists" });
        expect(await outcomeOf(calls.status("node"))).toMatchObject({ code: "NotFound" });
        expect(await calls.list()).toEqual([]);
        await calls.delete("node");
        const providerID = `vsphere://lab/${vms[0]?.uuid}`;
        expect(await outcomeOf(calls.delete("node", { providerID }))).toMatchObject({ code: "FailedPrecondition" });
        expect(requests("write")).toEqual([]);
        expect(await harness.vms()).toEqual(vms);
      })(),
  );

  it(
    "spares a live machine when the orphan collector sends its name with a stale ID",
    onRig(async (rig) => {
      const stale = await rig.machine("node");
      await rig.calls.delete("node");
      const { parts } = await rig.machine("node");
      await rig.calls.delete("node", { providerID: stale.providerID, orphan: true });
      expect(await rig.resources()).toEqual(parts);
    }),
  );

  it(
    "hides an operator's copy and a renamed VM from the orphan collector, and deletes the latter once it has its name again",
    onRig(async (rig) => {
      const { control } = rig.harness.server;
      const { providerID, server } = await rig.machine("node");
      const [original] = (await control("rename", { vm: server.id, name: "renamed" })).vms;
      await control("plant", { names: ["copy"], attributes: TAGS, options: original?.options });
      expect(await rig.calls.list()).toEqual([]);
      await control("rename", { vm: server.id, name: "node" });
      await rig.calls.delete("node", { providerID });
      const left = await rig.harness.vms();
      expect(left).toMatchObject([{ name: "copy" }]);
      rig.spare(left);
    }),
  );

  it(
    "takes a folder that it cannot see for no proof that a Machine's VM is gone",
    onRig(async (rig) => {
      const { calls, harness } = rig;
      const machineClass = harness.classWith({ folder: "hidden" });
      const providerID = "vsphere://lab/42000000-0000-0000-0000-000000000000";
      for (const call of [calls.list({ machineClass }), calls.delete("node", { machineClass, providerID })].map(
        outcomeOf,
      )) {
        expect(await call).toEqual({
          code: "InvalidArgument",
          message: expect.stringContaining("providerSpec.folder"),
        });
      }
      // A Machine that never had a VM can still go, and one that may have a VM elsewhere waits for its class.
      await calls.delete("never-made", { machineClass });
      await rig.machine("node");
      expect((await outcomeOf(calls.delete("node", { machineClass }))).message).toContain("was left alone");
      expect(await harness.vms()).toHaveLength(1);
    }),
  );
});

describe.concurrent("answers that only a real vCenter gives", () => {
  function rewriting({ proxy }: Rig, from: RegExp, to: string) {
    proxy.intercept(async (_, pass) => {
      const answer = await pass();
      return { ...answer, body: String(answer.body).replace(from, to) };
    });
  }

  it(
    "a VM on a disconnected host is neither gone nor changed",
    onRig(async (rig) => {
      const { providerID } = await rig.machine("node");
      rewriting(rig, />connected</g, ">disconnected<");
      const requests = rig.record();
      const refusal = { code: "FailedPrecondition", message: expect.stringContaining("disconnected") };
      expect(await outcomeOf(rig.calls.status("node", { providerID }))).toEqual(refusal);
      expect(await outcomeOf(rig.calls.create("node"))).toEqual(refusal);
      expect(await outcomeOf(rig.calls.delete("node", { providerID }))).toEqual(refusal);
      expect(requests("write")).toEqual([]);
    }),
  );

  it(
    "a VM whose configuration is not known yet is neither offered to the collector nor destroyed",
    onRig(async (rig) => {
      await rig.machine("node");
      rewriting(rig, /<propSet><name>config\..*?<\/propSet>/g, "");
      const requests = rig.record();
      expect(await rig.calls.list()).toEqual([]);
      expect(await outcomeOf(rig.calls.delete("node"))).toMatchObject({ code: "Unavailable" });
      expect(await outcomeOf(rig.calls.create("node"))).toMatchObject({ code: "Unavailable" });
      expect(requests("write")).toEqual([]);
    }),
  );

  it(
    "an inaccessible VM, which has no UUID, fails no list and is not taken for gone",
    onRig(async (rig) => {
      const { control } = rig.harness.server;
      const [{ providerID, server }] = await Promise.all([rig.machine("lost"), rig.machine("well")]);
      await control("knobs", { knobs: { inaccessible: [server.id] } });
      const refusal = { code: "FailedPrecondition", message: expect.stringContaining("inaccessible") };
      expect(await outcomeOf(rig.calls.delete("lost", { providerID }))).toEqual(refusal);
      expect(await outcomeOf(rig.calls.status("lost", { providerID }))).toEqual(refusal);
      expect(await rig.calls.list()).toMatchObject([{ name: "well" }]);
      await control("knobs", { knobs: {} });
    }),
  );

  it(
    "a recent task that the user may not read blocks no delete, of its VM or of one that is read with it",
    onRig(async (rig) => {
      const machines = await Promise.all([rig.machine("a"), rig.machine("b")]);
      const forbidden = (await rig.harness.server.control("state", {})).tasks.a;
      expect(forbidden.length).toBeGreaterThan(0);
      await rig.harness.server.control("knobs", { knobs: { forbidden } });
      await Promise.all(["a", "b"].map((name, at) => rig.calls.delete(name, { providerID: machines[at].providerID })));
      expect(await rig.harness.vms()).toEqual([]);
    }),
  );

  it(
    "a VM that the user may not read fails its own call, and no other that shares the request",
    onRig(async (rig) => {
      const [{ server }] = await Promise.all([rig.machine("a"), rig.machine("b")]);
      await rig.harness.server.control("knobs", { knobs: { forbidden: [server.id] } });
      // Both searches end at once, so that one request reads both VMs.
      const searches: (() => void)[] = [];
      rig.proxy.intercept(async (request, pass) => {
        const answer = await pass();
        if (methodOf(request) !== "FindChild") return answer;
        await new Promise<void>((resolve) => searches.push(resolve) >= 2 && searches.map((end) => end()));
        return answer;
      });
      const outcomes = await Promise.all(["a", "b"].map((name) => outcomeOf(rig.calls.status(name))));
      expect(outcomes).toMatchObject([{ code: "PermissionDenied" }, { code: "OK" }]);
      await rig.harness.server.control("knobs", { knobs: {} });
    }),
  );

  it(
    "a property that the user may not read fails the list",
    onRig(async (rig) => {
      await rig.machine("node");
      const missing =
        '<missingSet><path>customValue</path><fault><fault xsi:type="NoPermission"/></fault></missingSet>';
      rewriting(rig, /<propSet><name>customValue<.*?<\/propSet>/, missing);
      expect(await outcomeOf(rig.calls.list())).toMatchObject({ code: "PermissionDenied" });
    }),
  );

  it(
    "a template that was replaced since it was looked up is looked up again",
    onRig(async (rig) => {
      await rig.machine();
      rig.proxy.intercept((request, pass) => {
        if (methodOf(request) !== "CloneVM_Task") return pass();
        rig.proxy.intercept(undefined);
        const refusal = rig.backend.refusal(request, "", "");
        return { ...refusal, body: String(refusal.body).replaceAll("InvalidArgument", "ManagedObjectNotFound") };
      });
      await rig.machine();
      expect(await callsOf(rig.harness, "FindByInventoryPath")).toBe(2);
    }),
  );
});

it(
  "lists 500 VMs in a few paged requests",
  onRig(async (rig) => {
    const names = Array.from({ length: 500 }, (_, index) => `node-${1000 + index}`);
    const { vms } = await rig.harness.server.control("plant", { names, attributes: TAGS });
    rig.spare(vms);
    const listed = await rig.calls.list();
    expect(listed.map(({ name }) => name)).toEqual(names);
    expect(listed.map(({ providerId }) => providerId).sort()).toEqual(
      vms.map((vm) => `vsphere://lab/${vm.uuid}`).sort(),
    );
    // Beside the login: the inventory, three pages, and the names of the attributes.
    expect((await rig.harness.server.control("state", {})).calls).toEqual({
      RetrieveServiceContent: 1,
      Login: 1,
      RetrievePropertiesEx: 3,
      ContinueRetrievePropertiesEx: 2,
    });

    rig.proxy.intercept((request, pass) => (methodOf(request).startsWith("Continue") ? pass().then(pass) : pass()));
    expect(await outcomeOf(rig.calls.list()), "with a spent page token").toMatchObject({ code: "Unavailable" });
  }),
);
