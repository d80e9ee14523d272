import { describe, expect, it } from "vitest";
import { startRig } from "../../../test/stackit/rig.js";
import { OTHER_PROJECT_ID, PROJECT_ID } from "../../simulators/stackit/catalog.js";
import { addVolume, attach, deleteServer } from "../../simulators/stackit/servers.js";
import { SECOND } from "../../support/clock.js";

const NOTHING = { servers: 0, volumes: 0, NICs: 0 };

describe("ownership", () => {
  it("covers a server that upstream made, with its two labels", async () => {
    const { create, status, list, remove, servers } = await startRig();
    const { providerId } = await create("m-1");
    servers()[0].labels = { "kubernetes.io/machine": "m-1", "kubernetes.io/machineclass": "pool-a" };
    expect(await status("m-1")).toMatchObject({ providerId });
    expect(await list()).toMatchObject([{ name: "m-1", providerId }]);
    await remove("m-1");
    expect(servers()).toEqual([]);
  });

  it("covers a server with the labels of upstream's v0.1 and v0.2", async () => {
    const { create, status, list, remove, classWith, servers, simulator } = await startRig();
    const [{ providerId }] = [await create("m-1"), await create("m-2")];
    for (const server of servers()) {
      server.labels = {
        "mcm.gardener.cloud/machine": server.name,
        "mcm.gardener.cloud/machineclass": "pool-a",
        "mcm.gardener.cloud/role": "node",
      };
    }
    expect(await status("m-1", providerId)).toMatchObject({ providerId });
    expect(await list()).toMatchObject([{ name: "m-1", providerId }, { name: "m-2" }]);
    expect(await list({ ...classWith(), name: "pool-b" })).toEqual([]);

    servers()[0].name = "copy";
    await expect(remove("copy", providerId)).rejects.toMatchObject({ code: "FailedPrecondition" });
    servers()[0].name = "m-1";
    await remove("m-1", providerId);
    await remove("m-2");
    expect(simulator.inventory()).toEqual(NOTHING);
  });

  it("follows a Machine into another class by its ID, and never by its name", async () => {
    const { create, remove, classWith, servers } = await startRig();
    const { providerId } = await create("m-1");
    const other = { ...classWith(), name: "pool-b" };
    await remove("m-1", "", other);
    const second = await create("m-1", other);
    expect(servers()).toHaveLength(2);
    await remove("m-1", providerId, other);
    expect(servers().map(({ id }) => `stackit://${PROJECT_ID}/${id}`)).toEqual([second.providerId]);
  });

  it("ends at another value of the label kubernetes.io/cluster, in one namespace and with none", async () => {
    const { create, remove, list, classWith, servers } = await startRig();
    const [ours, theirs] = ["one", "two"].map((name) => classWith({ labels: { "kubernetes.io/cluster": name } }));
    const { providerId } = await create("m-1", theirs);
    for (const _ of ["with its namespace", "without"]) {
      expect(await list(ours)).toEqual([]);
      await remove("m-1", "", ours);
      await expect(remove("m-1", providerId, ours)).rejects.toMatchObject({ code: "FailedPrecondition" });
      delete servers()[0].labels["kubernetes.io/machine-namespace"];
    }
    expect(await list(theirs)).toMatchObject([{ providerId }]);
  });

  it("stops a delete by the ID of another Machine's or another cluster's server", async () => {
    const { create, remove, list, classWith, servers } = await startRig();
    const { providerId } = await create("m-1");
    const otherCluster = { ...classWith(), namespace: "other" };
    await expect(remove("m-2", providerId)).rejects.toMatchObject({ code: "FailedPrecondition" });
    await expect(remove("m-1", providerId, otherCluster)).rejects.toMatchObject({ code: "FailedPrecondition" });
    await remove("m-1", "", otherCluster);
    expect(await list(otherCluster)).toEqual([]);
    expect(servers()).toMatchObject([{ status: "ACTIVE" }]);
  });

  it("keeps a name out of the label selector's syntax", async () => {
    const { create, remove, simulator, servers } = await startRig();
    await create("m-1");
    const requests = simulator.requests.length;
    await remove("m-1,pool=workers");
    expect(simulator.requests).toHaveLength(requests);
    expect(servers()).toHaveLength(1);
  });

  it.each(["openstack:///eu01/5c1f0a52", `stackit://${PROJECT_ID}`, `stackit://${PROJECT_ID}/..`])(
    "refuses the provider ID %s",
    async (providerId) => {
      const { remove } = await startRig();
      await expect(remove("m-1", providerId)).rejects.toMatchObject({ code: "InvalidArgument" });
    },
  );
});

describe("absence", () => {
  it("is a server or volume that the API still shows, as DELETED", async () => {
    const { create, remove, simulator, servers, volumes } = await startRig();
    const { providerId } = await create("m-1");
    const lastSeen = new Map<string, object>();
    simulator.intercept(async ({ method, url }, pass) => {
      const answer = await pass();
      if (answer.status === 404 && method === "GET") return Response.json({ ...lastSeen.get(url), status: "DELETED" });
      if (answer.status === 200) lastSeen.set(url, await answer.clone().json());
      return answer;
    });
    const { report } = await remove("m-1", providerId);
    expect(report.parts.map(({ kind, stays }) => stays || kind)).toEqual(["server", "volume"]);
    expect([...servers(), ...volumes()]).toEqual([]);
  });

  it.each([
    ["the project's", Response.json({ code: 404, msg: "project not found" }, { status: 404 })],
    ["a gateway's", Response.json({ message: "no route matched" }, { status: 404 })],
    ["a proxy's", new Response("<html>Not Found</html>", { status: 404 })],
  ])("is not %s 404", async (_, answer) => {
    const { create, status, remove, list, simulator } = await startRig();
    const { providerId } = await create("m-1");
    simulator.intercept(() => answer.clone());
    for (const call of [() => status("m-1", providerId), () => remove("m-1", providerId), list]) {
      await expect(call()).rejects.toMatchObject({ code: "FailedPrecondition" });
    }
  });

  it("is not the 404 of a server so new that only lists show it", async () => {
    const { create, remove, simulator } = await startRig();
    simulator.cloud().unseenMs = 20 * SECOND;
    simulator.intercept(({ method, url }, pass) =>
      method === "GET" && url.includes("/servers/") ? new Response("", { status: 403 }) : pass(),
    );
    simulator.cloud().builds = "stall";
    await expect(create("m-1")).rejects.toMatchObject({ code: "PermissionDenied" });
    simulator.intercept(undefined);
    await remove("m-1");
    expect(simulator.inventory()).toEqual(NOTHING);
  });

  it("is not judged in another project than the provider ID's", async () => {
    const { create, remove, status, classWith, servers } = await startRig();
    const { providerId } = await create("m-1");
    for (const call of [remove, status]) {
      await expect(call("m-1", providerId, classWith({}, { "project-id": OTHER_PROJECT_ID }))).rejects.toThrow(
        "outside the Secret's project",
      );
    }
    expect(servers()).toHaveLength(1);
  });
});

describe("the existing volume that a class boots from", () => {
  async function booted(deleteOnTermination?: boolean) {
    const rig = await startRig();
    const source = { type: "volume", id: addVolume(rig.simulator.cloud(), "golden").id };
    const machineClass = rig.classWith({ bootVolume: { deleteOnTermination, source } });
    const { providerId } = await rig.create("m-1", machineClass);
    const preview = () => rig.preview("m-1", providerId, machineClass);
    return { ...rig, preview, remove: () => rig.remove("m-1", providerId, machineClass) };
  }

  it("is not among what a preview names, even if upstream attached it to go with the server", async () => {
    const { preview, servers } = await booted();
    servers()[0].bootVolume.deleteOnTermination = true;
    expect((await preview()).report.parts).toMatchObject([{ kind: "server" }]);
  });

  it.each([
    [undefined, 1],
    [false, 1],
    [true, 0],
  ])("with deleteOnTermination %s leaves %i volumes", async (deleteOnTermination, volumes) => {
    const { remove, simulator } = await booted(deleteOnTermination);
    await remove();
    expect(simulator.inventory()).toEqual({ ...NOTHING, volumes });
  });

  it("is neither marked nor deleted by the driver, even if STACKIT was asked to and has not", async () => {
    const { remove, list, simulator, volumes } = await booted(true);
    simulator.cloud().bootVolumeFate = "forgotten";
    expect((await remove()).report.parts).toMatchObject([{}, { stays: expect.stringContaining("has kept it") }]);
    expect(volumes().map(({ name, labels, status }) => [name, labels, status])).toEqual([["golden", {}, "AVAILABLE"]]);
    expect(await list()).toEqual([]);
  });

  it("survives a server that upstream made, and that server stays while the key may not spare the volume", async () => {
    const { remove, simulator, servers } = await booted();
    servers()[0].bootVolume.deleteOnTermination = true;
    simulator.intercept(({ method }, pass) =>
      method === "PATCH" ? Response.json({ code: 403, msg: "Forbidden" }, { status: 403 }) : pass(),
    );
    await expect(remove()).rejects.toMatchObject({ code: "PermissionDenied" });
    expect(servers()).toMatchObject([{ status: "ACTIVE" }]);
    simulator.intercept(undefined);
    await remove();
    expect(simulator.inventory()).toEqual({ ...NOTHING, volumes: 1 });
  });
});

describe("a server", () => {
  /** m-1 has a person's volume that is set to go with the server. */
  async function withVolume() {
    const rig = await startRig();
    const { providerId } = await rig.create("m-1");
    const volume = attach(addVolume(rig.simulator.cloud(), "data"), rig.servers()[0]);
    volume.deleteOnTermination = true;
    return { ...rig, volume, remove: () => rig.remove("m-1", providerId) };
  }
  const rejectAttachments = (code: number) => (request: Request, pass) =>
    request.url.includes("volume-attachments") ? Response.json({ code, msg: "no" }, { status: code }) : pass();

  it("stays while its attachments cannot be read for a passing reason", async () => {
    const { remove, simulator, servers, volumes, volume } = await withVolume();
    simulator.intercept(rejectAttachments(500));
    await expect(remove()).rejects.toMatchObject({ code: "Unavailable" });
    expect(servers()).toMatchObject([{ status: "ACTIVE" }]);
    simulator.intercept(undefined);
    await remove();
    expect(volumes()).toEqual([volume]);
  });

  it("goes, with a warning, for a key that may not read its attachments", async () => {
    const { remove, simulator, servers } = await withVolume();
    simulator.intercept(rejectAttachments(403));
    expect((await remove()).report.warnings).toEqual([expect.stringContaining("goes with the server")]);
    expect(servers()).toEqual([]);
  });

  it("that goes just before its attachments are read counts as deleted", async () => {
    const { remove, simulator, servers, clock } = await withVolume();
    simulator.intercept(({ url }, pass) => {
      if (!url.endsWith("volume-attachments")) return pass();
      deleteServer(simulator.cloud(), servers()[0]);
      return clock.sleep(10 * SECOND).then(pass);
    });
    await remove();
    expect(simulator.inventory()).toEqual(NOTHING);
  });

  it("that somebody else is deleting is awaited, and its attachments are not changed", async () => {
    const { remove, simulator, servers } = await withVolume();
    deleteServer(simulator.cloud(), servers()[0]);
    await remove();
    expect(simulator.requests.filter(({ path }) => path.includes("volume-attachments"))).toEqual([]);
    expect(servers()).toEqual([]);
  });

  it.each([
    ["libvirt is down", "libvirt is down"],
    [undefined, "it is in ERROR"],
  ])("that STACKIT puts back in ERROR (%s) fails the delete, and keeps its volumes", async (errorMessage, reason) => {
    const { remove, simulator, servers } = await withVolume();
    simulator.intercept(({ method }, pass) => {
      if (method !== "DELETE") return pass();
      Object.assign(servers()[0], { status: "ERROR", errorMessage });
      return new Response(null, { status: 204 });
    });
    await expect(remove()).rejects.toMatchObject({ code: "Internal", message: expect.stringContaining(reason) });
    expect(simulator.inventory()).toEqual({ servers: 1, volumes: 2, NICs: 1 });
  });

  it("that runs and shows no NIC yet is not removed by a create", async () => {
    const { create, simulator, servers } = await startRig();
    simulator.intercept(({ url }, pass) => (url.endsWith("/nics") ? Response.json({ items: [] }) : pass()));
    await expect(create("m-1")).rejects.toThrow("has no NIC yet");
    expect(servers()).toMatchObject([{ status: "ACTIVE" }]);
  });

  it("is chosen among its namesakes by running, then by age, and the collector's deletes take the others", async () => {
    const { create, remove, list, classWith, servers } = await startRig();
    for (const name of ["pool-a", "pool-b", "pool-c"]) await create("m-1", { ...classWith(), name });
    for (const { labels } of servers()) labels["kubernetes.io/machineclass"] = "pool-a";
    const [oldest, middle] = servers();
    oldest.status = "INACTIVE";
    const { providerId } = await create("m-1");
    expect(providerId).toContain(middle.id);
    for (const one of await list()) if (one.providerId !== providerId) await remove(one.name, one.providerId);
    expect(servers()).toEqual([middle]);
  });
});
