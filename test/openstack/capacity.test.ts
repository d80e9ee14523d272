import { describe, expect, it } from "vitest";
import { outcomeOf } from "../../src/conformance/calls.js";
import { RETRY_NOW } from "../../src/driver/admission.js";
import { DEFAULT_PERIOD_MS, PERIOD_OPTION } from "../../src/driver/period.js";
import { MINUTE } from "../../src/support/clock.js";
import { withSpec } from "../conformance/openstack-machines.js";
import { lab, linesOf, onLab, PORT_CREATE, SERVER_CREATE, VOLUME_CREATE } from "./backend.js";

const { api, env } = lab;
const NO_HOST = { code: "ResourceExhausted", message: expect.stringContaining("No valid host was found") };
const REFUSED_OR_HELD = {
  ...NO_HOST,
  message: expect.stringMatching(/No valid host was found|^waiting for room: out of hosts$/),
};

describe("with no capacity", () => {
  it(
    "ten failed attempts and a good one make one volume and one port, and the server boots from them",
    onLab(async (rig, seen) => {
      const machineClass = withSpec(rig.harness.machineClass, {}, { [PERIOD_OPTION]: "1m" });
      const name = rig.calls.newName();
      await lab.capacity("full");
      for (let attempt = 0; attempt < 10; attempt++) {
        expect(await outcomeOf(rig.calls.create(name, { machineClass }))).toEqual(NO_HOST);
        rig.clock.advance(MINUTE);
      }
      const kept = await rig.resources();

      await lab.capacity("free");
      const { server, parts } = await rig.expectMachine(
        name,
        (await rig.calls.create(name, { machineClass })).providerId,
      );
      expect(kept).toHaveLength(2);
      expect(parts.filter(({ usedBy }) => usedBy === server.id).map(({ id }) => id)).toEqual(kept.map(({ id }) => id));
      expect(await seen(SERVER_CREATE)).toHaveLength(11);
      expect(await seen(VOLUME_CREATE)).toHaveLength(1);
      expect(await seen(PORT_CREATE)).toHaveLength(1);
      expect(await seen(/^DELETE \S+ \S*\/(ports|volumes)\//)).toEqual([]);
    }),
  );

  it(
    "a held class makes no request, then one attempt after a period and one in each quarter, or at once when told to",
    onLab(async (rig, seen) => {
      const { calls } = rig;
      const first = calls.newName();
      const all = [...Array.from({ length: 20 }, () => calls.newName()), first];
      async function expectAllRefused(machineClass = rig.harness.machineClass) {
        const outcomes = await Promise.all(all.map((name) => outcomeOf(calls.create(name, { machineClass }))));
        for (const outcome of outcomes) expect(outcome).toEqual(REFUSED_OR_HELD);
      }
      const made = async () => [(await seen(SERVER_CREATE)).length, (await seen(VOLUME_CREATE)).length];

      await lab.capacity("full");
      expect(await outcomeOf(calls.create(first))).toEqual(NO_HOST);
      const before = await seen();
      await expectAllRefused();
      rig.clock.advance(DEFAULT_PERIOD_MS - MINUTE);
      await expectAllRefused();
      expect(await seen()).toEqual(before);

      // The Machine that keeps a volume goes first, though it asks last.
      rig.clock.advance(MINUTE);
      await expectAllRefused();
      expect(await made()).toEqual([2, 1]);
      rig.clock.advance(DEFAULT_PERIOD_MS / 4);
      await expectAllRefused();
      expect(await made()).toEqual([3, 2]);
      const tried = new Set((await rig.resources()).map(({ machine }) => machine));
      expect(tried.size).toBe(2);
      expect(tried).toContain(first);

      const hurried = { ...rig.harness.machineClass, annotations: { [RETRY_NOW]: "1" } };
      await expectAllRefused(hurried);
      await expectAllRefused(hurried);
      expect(await seen(SERVER_CREATE)).toHaveLength(4);
    }),
  );

  it(
    "root-disk: with-server makes no volume, and a typed one once there is room",
    onLab(async (rig) => {
      const machineClass = withSpec(rig.harness.machineClass, {}, { "mcm-driver.root-disk": "with-server" });
      const name = rig.calls.newName();
      // Every User-Agent, since Nova would be the one to ask Cinder.
      const seenOfAnyone = linesOf(lab.watchLog(""));
      await lab.capacity("full");
      expect(await outcomeOf(rig.calls.create(name, { machineClass }))).toEqual(NO_HOST);
      expect(await seenOfAnyone(VOLUME_CREATE)).toEqual([]);

      await lab.capacity("free");
      rig.clock.advance(DEFAULT_PERIOD_MS);
      const { providerId: providerID } = await rig.calls.create(name, { machineClass });
      const { volumes } = await api.named([name]);
      expect(volumes).toMatchObject([{ status: "in-use", size: 1, volume_type: env.volumeType.name }]);
      expect(await seenOfAnyone(VOLUME_CREATE)).toHaveLength(1);

      await rig.calls.delete(name, { machineClass, providerID });
      await api.gone("volumes", volumes[0]?.id as string);
    }),
  );
});

it(
  "an unschedulable flavor and a good fallback make one volume and one port, in one create",
  onLab(async (rig, seen) => {
    const machineClass = withSpec(
      rig.harness.machineClass,
      { flavorName: env.unschedulableFlavor.name },
      { "mcm-driver.fallback-flavors": `withdrawn_or_${env.flavor.name}` },
    );
    const name = rig.calls.newName();
    const { providerId: providerID } = await rig.calls.create(name, { machineClass });
    await rig.expectMachine(name, providerID);
    expect(await api.named([name])).toMatchObject({
      servers: [
        {
          status: "ACTIVE",
          flavor: { original_name: env.flavor.name },
          metadata: { "mcm-driver.fell-back-to": env.flavor.name },
        },
      ],
      volumes: [{ status: "in-use" }],
      ports: [{ status: "ACTIVE" }],
    });
    expect(await seen(SERVER_CREATE)).toHaveLength(2);
    expect(await seen(VOLUME_CREATE)).toHaveLength(1);
    expect(await seen(PORT_CREATE)).toHaveLength(1);

    await rig.calls.delete(name, { machineClass, providerID });
    expect(await rig.resources()).toEqual([]);
  }),
);

describe("over quota", () => {
  it(
    "a healthy class that lacks one volume takes one from a waiting Machine, and leaves it its port",
    onLab(async (rig, seen) => {
      const hostless = {
        ...withSpec(rig.harness.machineClass, { flavorName: env.unschedulableFlavor.name }),
        name: "hostless",
      };
      const waiting = rig.calls.newName();
      await lab.quota("volumes", 1);
      expect(await outcomeOf(rig.calls.create(waiting, { machineClass: hostless }))).toEqual(NO_HOST);
      await rig.machine(rig.calls.newName());
      expect(await api.named([waiting])).toMatchObject({ volumes: [], ports: [{ name: waiting }] });
      expect(await seen(/^DELETE (cinder|neutron)/)).toHaveLength(1);
    }),
  );

  it(
    "a Machine whose kept volume no longer fits replaces it under a quota of one",
    onLab(async (rig) => {
      const name = rig.calls.newName();
      const hostless = withSpec(rig.harness.machineClass, { flavorName: env.unschedulableFlavor.name });
      await lab.quota("volumes", 1);
      expect(await outcomeOf(rig.calls.create(name, { machineClass: hostless }))).toEqual(NO_HOST);
      await rig.calls.create(name, { machineClass: withSpec(rig.harness.machineClass, { rootDiskSize: 2 }) });
      expect((await api.named([name])).volumes).toMatchObject([{ status: "in-use", size: 2 }]);
    }),
  );

  for (const [service, quota, status] of [
    ["nova", "cores", 403],
    ["cinder", "volumes", 413],
    ["neutron", "port", 409],
  ] as const) {
    it(
      `${service}'s ${status} is ResourceExhausted, and the next attempt succeeds once the quota is raised`,
      onLab(async (rig, seen) => {
        const name = rig.calls.newName();
        await lab.quota(quota, 0);
        expect(await outcomeOf(rig.calls.create(name))).toEqual({
          code: "ResourceExhausted",
          message: expect.stringMatching(new RegExp(`quota.*${quota}`, "i")),
        });
        // Cinder adds `Retry-After: 0`, which must not be obeyed.
        expect(await seen(new RegExp(`^POST ${service} .* ${status}$`))).toHaveLength(1);

        await lab.quota(quota, -1);
        rig.clock.advance(DEFAULT_PERIOD_MS);
        await rig.machine(name);
        expect(await seen(/^DELETE/)).toEqual([]);
      }),
    );
  }
});
