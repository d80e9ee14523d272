import { describe, expect, it } from "vitest";
import { outcomeOf } from "../../src/conformance/calls.js";
import { plantMachine, plantPort, plantVolume, withSpec } from "../conformance/openstack-machines.js";
import { lab, onLab, PORT_CREATE, VOLUME_CREATE, WRITE } from "./backend.js";

const { api, env } = lab;

describe.concurrent("what upstream's provider made", () => {
  for (const [port, root, change] of [
    ["nova's", "image", { subnetIDs: undefined, rootDiskSize: undefined, rootDiskType: undefined }],
    ["nova's", "nova's volume", { subnetIDs: undefined, rootDiskType: undefined }],
    ["own", "own volume", {}],
  ] as const) {
    it(
      `a machine with ${port} port that boots from ${root} is reported, listed, adopted as it is, and deleted`,
      onLab(async (rig, seen) => {
        const { calls, harness } = rig;
        const machineClass = withSpec(harness.machineClass, change);
        const name = calls.newName();
        await harness.admit?.({ name, namespace: "", uid: "" });
        const id = await plantMachine(api, env, { name, marks: harness.marks, port, root });
        const providerID = `openstack:///${env.region}/${id}`;
        const planted = await api.named([name]);

        expect(await calls.status(name, { machineClass, providerID })).toMatchObject({ providerId: providerID });
        expect(await calls.list({ machineClass })).toEqual([{ name, providerId: providerID, leftover: false }]);
        expect(await calls.create(name, { machineClass })).toMatchObject({ providerId: providerID, nodeName: name });
        expect(await seen(WRITE)).toEqual([]);

        await calls.delete(name, { machineClass, providerID });
        expect(await rig.resources()).toEqual([]);
        for (const kind of ["ports", "volumes"] as const) for (const { id } of planted[kind]) await api.gone(kind, id);
      }),
    );
  }

  it(
    "the volume and the untagged port of a create that was cut off are used",
    onLab(async (rig, seen) => {
      const { marks } = rig.harness;
      const name = rig.calls.newName();
      const [port, volume] = await Promise.all([plantPort(api, env, name, {}), plantVolume(api, env, name, marks)]);

      const { parts } = await rig.machine(name);
      expect(parts.map(({ id }) => id)).toEqual(expect.arrayContaining([port.id, volume.id]));
      expect((await api.get("ports", port.id))?.tags).toEqual(expect.arrayContaining(Object.keys(marks)));
      expect([...(await seen(PORT_CREATE)), ...(await seen(VOLUME_CREATE))]).toEqual([]);
    }),
  );
});

describe.concurrent("a volume and a port without a server", () => {
  it(
    "are listed, and go with a delete of that entry, unless the machine was finished meanwhile",
    onLab(async (rig, seen) => {
      const { calls } = rig;
      const machineClass = withSpec(rig.harness.machineClass, { flavorName: env.unschedulableFlavor.name });
      const names = [calls.newName(), calls.newName()] as const;
      const [vanished, finished] = names;
      await Promise.all(names.map((name) => outcomeOf(calls.create(name, { machineClass }))));
      await rig.restart();
      const listed = await calls.list();
      expect(listed).toMatchObject(names.map((name) => ({ name, leftover: true })));
      expect((await rig.resources(vanished)).map(({ kind }) => kind).sort()).toEqual(["port", "volume"]);

      await calls.delete(vanished, { providerID: listed[0]?.providerId, orphan: true });
      expect(await rig.resources(vanished)).toEqual([]);

      const { parts } = await rig.machine(finished);
      const writes = await seen(WRITE);
      await calls.delete(finished, { providerID: listed[1]?.providerId, orphan: true });
      expect(await seen(WRITE)).toEqual(writes);
      expect(await rig.resources()).toEqual(parts);
    }),
  );
});

describe.concurrent("the tag mcm-driver.volume-zone", () => {
  /** The lab has one zone, so the request shows which was asked for, and the cloud that it was understood. */
  for (const [tag, asked] of [
    ["none", undefined],
    [env.availabilityZone, env.availabilityZone],
  ] as const) {
    it(
      `${tag} reaches Cinder as ${asked ?? "no zone"}`,
      onLab(async (rig) => {
        const change = { flavorName: env.unschedulableFlavor.name };
        const machineClass = withSpec(rig.harness.machineClass, change, { "mcm-driver.volume-zone": tag });
        const name = rig.calls.newName();
        expect(await outcomeOf(rig.calls.create(name, { machineClass }))).toMatchObject({ code: "ResourceExhausted" });

        const orders = rig.proxy.exchanges.filter(
          ({ request }) => rig.isWrite(request) && request.url.pathname.endsWith("/volumes"),
        );
        expect(orders.map(({ request }) => JSON.parse(request.body).volume.availability_zone)).toEqual([asked]);
        expect(await api.list("volumes", { name })).toMatchObject([{ status: "available" }]);
      }),
    );
  }

  it(
    "with a zone that Cinder does not have, names it and makes no server",
    onLab(async (rig, seen) => {
      const machineClass = withSpec(rig.harness.machineClass, {}, { "mcm-driver.volume-zone": "zone-z" });
      const { code, message } = await outcomeOf(rig.calls.create(rig.calls.newName(), { machineClass }));
      expect(["InvalidArgument", "FailedPrecondition"], message).toContain(code);
      expect(message).toContain("zone-z");
      expect(await seen(/^POST nova/)).toEqual([]);
    }),
  );
});
