import { describe, expect, it } from "vitest";
import { startRig } from "../../../test/stackit/rig.js";
import { IMAGE, OTHER_PROJECT_ID, PROJECT_ID } from "../../simulators/stackit/catalog.js";
import type { Cloud } from "../../simulators/stackit/model.js";
import { addVolume, attach } from "../../simulators/stackit/servers.js";
import { MINUTE } from "../../support/clock.js";

const NOTHING = { servers: 0, volumes: 0, NICs: 0 };
const LEFTOVER = { name: "m-1", providerId: `stackit-leftover://${PROJECT_ID}/m-1`, leftover: true };

const answer = (code: number, msg: string) => Response.json({ code, msg }, { status: code });

/** A finished Machine m-1, on a cloud that does this with boot volumes. */
async function running(bootVolumeFate: Cloud["bootVolumeFate"]) {
  const rig = await startRig();
  const { providerId } = await rig.create("m-1");
  rig.simulator.cloud().bootVolumeFate = bootVolumeFate;
  return { ...rig, providerId, volume: rig.volumes()[0] };
}

/** Its server has gone, its volume has not, and the driver that knew both is dead. */
async function cutOff() {
  const rig = await running("forgotten");
  const { simulator, servers, remove, restart, providerId } = rig;
  simulator.intercept((_, pass) => (servers().length > 0 ? pass() : answer(500, "Internal Server Error")));
  await expect(remove("m-1", providerId)).rejects.toMatchObject({ code: "Unavailable" });
  simulator.intercept(undefined);
  await restart();
  expect(simulator.inventory()).toEqual({ ...NOTHING, volumes: 1 });
  return rig;
}

describe("a boot volume", () => {
  it.each(["deleted", "forgotten"] as const)(
    "is gone when the delete returns, if the cloud has %s it",
    async (fate) => {
      const { remove, simulator, providerId } = await running(fate);
      await remove("m-1", providerId);
      expect(simulator.inventory()).toEqual(NOTHING);
    },
  );

  it("costs an ordinary delete one write and one list, beside the looks at it", async () => {
    const { remove, simulator, providerId } = await running("deleted");
    const before = simulator.requests.length;
    await remove("m-1", providerId);
    const sent = simulator.requests
      .slice(before)
      .map(({ method, path }) => `${method} ${path.split("/").slice(6).join("/")}`);
    expect(sent.filter((line) => !/^GET \w+\//.test(line)).map((line) => line.split(/[/?]/)[0])).toEqual([
      "PATCH volumes",
      "DELETE servers",
      "GET volumes",
    ]);
    expect(sent.length).toBeLessThanOrEqual(9);
  });

  it("goes with a repeated delete, whichever request was a dead driver's last", async () => {
    for (let last = 0, wasCutOff = true; wasCutOff; last++) {
      const { remove, restart, simulator, clock, providerId } = await running("forgotten");
      let count = 0;
      simulator.intercept((_, pass) => (count++ < last ? pass() : Promise.reject(new Error("dead"))));
      wasCutOff = await remove("m-1", providerId).then(
        () => false,
        () => true,
      );
      simulator.intercept(undefined);
      await restart();
      clock.advance(MINUTE);
      await remove("m-1", providerId);
      expect(simulator.inventory(), `after ${last} requests`).toEqual(NOTHING);
    }
  });

  it("keeps its server while it cannot be marked for a passing reason", async () => {
    const { remove, simulator, servers, providerId } = await running("forgotten");
    simulator.intercept(({ method }, pass) => (method === "PATCH" ? answer(500, "Internal Server Error") : pass()));
    await expect(remove("m-1", providerId)).rejects.toMatchObject({ code: "Unavailable" });
    expect(servers()).toMatchObject([{ status: "ACTIVE" }]);
  });

  it("that is still going at the deadline fails the delete, and after a second wait is a leftover", async () => {
    const { remove, list, restart, providerId, volume } = await running("endless");
    await expect(remove("m-1", providerId)).rejects.toMatchObject({ code: "DeadlineExceeded" });
    await restart();
    const { report } = await remove("m-1", providerId);
    expect(report.parts).toMatchObject([{ id: volume.id, stays: expect.stringContaining("waited 10m") }]);
    expect(await list()).toEqual([LEFTOVER]);
  });

  it.each([
    ["stuck", "STACKIT could not delete it"],
    ["refused", "must not have snapshots"],
  ] as const)("that is %s is reported, blocks no Machine, and is swept once it can go", async (fate, reason) => {
    const { remove, list, restart, simulator, logs, providerId, volume } = await running(fate);
    await remove("m-1", providerId);
    expect(logs.join()).toMatch(new RegExp(`volume ${volume.id} stays: [^"]*${reason}`));
    await restart();
    expect(await list()).toEqual([LEFTOVER]);

    simulator.cloud().bootVolumeFate = "deleted";
    volume.status = "AVAILABLE";
    await remove("m-1", LEFTOVER.providerId);
    expect(simulator.inventory()).toEqual(NOTHING);
  });

  it("is left to the cloud by a key with no rights on volumes, which lists and deletes all the same", async () => {
    const { remove, list, simulator, servers, providerId, volume } = await running("deleted");
    simulator.intercept(({ url }, pass) => (url.includes("/volumes") ? answer(403, "Forbidden") : pass()));
    expect(await list()).toMatchObject([{ providerId }]);
    const { report } = await remove("m-1", providerId);
    expect(report.warnings).toEqual([expect.stringContaining(`boot volume ${volume.id} may have outlived`)]);
    expect(servers()).toEqual([]);
  });

  it("is deleted within the call by a key that may not mark it", async () => {
    const { remove, simulator, providerId } = await running("forgotten");
    simulator.intercept(({ method }, pass) => (method === "PATCH" ? answer(403, "Forbidden") : pass()));
    await remove("m-1", providerId);
    expect(simulator.inventory()).toEqual(NOTHING);
  });

  it("is deleted within the call if its ID answered 404 to the mark", async () => {
    const { remove, simulator, providerId } = await running("forgotten");
    simulator.intercept(({ method }, pass) => (method === "PATCH" ? answer(404, "volume not found") : pass()));
    await remove("m-1", providerId);
    expect(simulator.inventory()).toEqual(NOTHING);
  });

  it("is deleted after a conflict with STACKIT's own work on it", async () => {
    const { remove, simulator, providerId, volume } = await running("forgotten");
    simulator.intercept(({ method, url }, pass) => {
      if (method !== "DELETE" || !url.endsWith(volume.id)) return pass();
      simulator.intercept(undefined);
      return answer(409, "Conflict");
    });
    await remove("m-1", providerId);
    expect(simulator.inventory()).toEqual(NOTHING);
  });

  it("takes its server's cluster label with the mark, so that no other cluster sweeps it", async () => {
    const { create, remove, list, classWith, simulator, volumes } = await startRig();
    const [ours, theirs] = ["one", "two"].map((name) => classWith({ labels: { "kubernetes.io/cluster": name } }));
    const { providerId } = await create("m-1", ours);
    simulator.cloud().bootVolumeFate = "refused";
    await remove("m-1", providerId, ours);
    simulator.cloud().bootVolumeFate = "deleted";
    await remove("m-1", LEFTOVER.providerId, theirs);
    expect(volumes()).toHaveLength(1);
    expect(await list(ours)).toEqual([LEFTOVER]);
  });

  it("stays if the class says so, as do the class's other volumes", async () => {
    const { create, remove, list, classWith, simulator } = await startRig();
    const machineClass = classWith({
      bootVolume: { size: 20, deleteOnTermination: false, source: { type: "image", id: IMAGE.id } },
      volumes: [addVolume(simulator.cloud(), "m-1").id],
    });
    await remove("m-1", (await create("m-1", machineClass)).providerId, machineClass);
    expect(simulator.inventory()).toEqual({ ...NOTHING, volumes: 2 });
    expect(await list()).toEqual([]);
  });

  it("stays if somebody has set it to survive since a failed delete marked it", async () => {
    const { remove, list, simulator, servers, providerId } = await running("deleted");
    simulator.intercept(({ method }, pass) => (method === "DELETE" ? answer(403, "Forbidden") : pass()));
    await expect(remove("m-1", providerId)).rejects.toMatchObject({ code: "PermissionDenied" });
    simulator.intercept(undefined);
    expect(await list()).toMatchObject([{ providerId }]);
    servers()[0].bootVolume.deleteOnTermination = false;
    await remove("m-1", providerId);
    expect(simulator.inventory()).toEqual({ ...NOTHING, volumes: 1 });
    expect(await list()).toEqual([]);
  });
});

describe("a boot volume that has outlived its server", () => {
  it.each(["its server's ID", "its name", "its leftover's ID"])("is previewed and deleted by %s", async (way) => {
    const { remove, preview, list, simulator, providerId, volume } = await cutOff();
    const id = { "its server's ID": providerId, "its leftover's ID": LEFTOVER.providerId }[way];
    expect(await list()).toEqual([LEFTOVER]);
    const previewed = await preview("m-1", id);
    expect(previewed.report.parts).toMatchObject([{ id: volume.id }]);
    expect(await remove("m-1", id)).toEqual(previewed);
    expect(simulator.inventory()).toEqual(NOTHING);
  });

  it("is awaited while it still names that server", async () => {
    const { remove, list, simulator, providerId, volume } = await cutOff();
    attach(volume, { id: providerId.split("/").at(-1) });
    expect(await list()).toEqual([LEFTOVER]);
    simulator.cloud().timeline.after(MINUTE, () => Object.assign(volume, { serverId: undefined, status: "AVAILABLE" }));
    await remove("m-1", providerId);
    expect(simulator.inventory()).toEqual(NOTHING);
  });

  it("is listed by the cluster's other classes too, since its own may be gone", async () => {
    const { list, classWith } = await cutOff();
    expect(await list({ ...classWith(), name: "pool-b" })).toEqual([LEFTOVER]);
  });

  it("is not swept while a server has its name", async () => {
    const { create, remove, preview, list, classWith, volumes } = await cutOff();
    await create("m-1");
    expect((await preview("m-1", LEFTOVER.providerId)).report.parts).toEqual([]);
    expect(await list()).toMatchObject([{ leftover: false }]);
    await remove("m-1", LEFTOVER.providerId, { ...classWith(), name: "pool-b" });
    expect(volumes()).toHaveLength(2);
  });

  it("is unknown to another namespace, cluster or project", async () => {
    const { remove, list, classWith, volumes, volume } = await cutOff();
    volume.labels["kubernetes.io/cluster"] = "one";
    for (const other of [
      { ...classWith(), namespace: "other" },
      classWith({ labels: { "kubernetes.io/cluster": "two" } }),
      classWith({}, { "project-id": OTHER_PROJECT_ID }),
    ]) {
      expect(await list(other)).toEqual([]);
      await remove("m-1", "", other);
    }
    expect(volumes()).toMatchObject([{ status: "AVAILABLE" }]);
  });

  it("stays once it is renamed, and so does a copy with its name and labels", async () => {
    const { remove, list, simulator, volumes, providerId, volume } = await cutOff();
    addVolume(simulator.cloud(), "m-1").labels = { ...volume.labels };
    volume.name = "keep";
    expect(await list()).toEqual([]);
    await remove("m-1", providerId);
    expect(volumes()).toMatchObject([{ status: "AVAILABLE" }, { status: "AVAILABLE" }]);
  });

  it("stays if it is renamed between the list and its deletion", async () => {
    const { remove, simulator, providerId, volume } = await cutOff();
    simulator.intercept(({ url }, pass) => {
      if (url.endsWith(volume.id)) volume.name = "keep";
      return pass();
    });
    const { report } = await remove("m-1", providerId);
    expect(report.parts).toMatchObject([{ stays: expect.stringContaining("renamed") }]);
    expect(volume.status).toBe("AVAILABLE");
  });

  it("stays while another server has it", async () => {
    const { create, remove, preview, list, servers, providerId, volume } = await cutOff();
    await create("m-2");
    attach(volume, servers()[0]);
    expect(await list()).toMatchObject([{ name: "m-2" }]);
    for (const call of [preview, remove]) {
      expect((await call("m-1", providerId)).report.parts).toMatchObject([{ stays: "another server has it" }]);
    }
  });
});
