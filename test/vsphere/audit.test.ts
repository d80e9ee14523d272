import { expect, it } from "vitest";
import { sizeOf } from "../../src/cli/audit/totals.js";
import { auditOn } from "../../src/conformance/audit.js";
import { GIB } from "../../src/support/units.js";
import { onRig } from "./harness.js";
import { TAGS, type Vm } from "./server.js";

const CLUSTER = "mcm.gardener.cloud/cluster";

it(
  "an audit finds the clones that upstream never finished marking, and no other VM",
  onRig(async (rig) => {
    const { control } = rig.harness.server;
    const named = (suffix: string) => `${TAGS[CLUSTER]}-pool-5d4f8-${suffix}`;
    const plant = async (name: string, attributes = {}, on = false) => {
      const { vms } = await control("plant", { names: [name], attributes });
      const { id } = vms.find((vm) => vm.name === name);
      if (!on) await control("power", { vm: id, on });
      return id;
    };
    await plant(named("aaaaa"));
    await plant(named("bbbbb"), { [CLUSTER]: TAGS[CLUSTER] });
    await plant(named("ccccc"), { [CLUSTER]: "another" });
    await plant(named("ddddd"), {}, true);
    await plant("database");
    await plant(named("eeeee"), TAGS);
    rig.spare(await rig.resources());

    const { parts, verdicts } = await auditOn(rig, { machines: [] });
    expect(verdicts).toEqual([
      `${named("aaaaa")} vm: stays`,
      `${named("bbbbb")} vm: stays`,
      `${named("eeeee")} vm: swept`,
    ]);
    expect(parts.find(({ name }) => name === named("aaaaa"))).toMatchObject({
      createdAt: expect.any(Number),
      remove: ["govc", "vm.destroy", `-vm.ipath=/DC0/vm/gardener/${named("aaaaa")}`],
    });
  }),
);

it(
  "an audit gives no command that would destroy a persistent volume",
  onRig(async (rig) => {
    const { control } = rig.harness.server;
    const { server } = await rig.machine("pool-a-5d4f8-aaaaa");
    const vm = server.id;
    await control("power", { vm, on: false });
    await control("options", { vm, options: { "mcm-driver.machine": "" } });
    // The VM now has only some of this class's attributes.
    const classes = [rig.harness.classWith({ tags: { ...TAGS, "kubernetes.io/role/second": "1" } })];
    const audit = async () => (await auditOn(rig, { classes, machines: [] })).parts;
    expect(sizeOf(await audit())).toMatchObject({ volumes: 1, gib: (server.state as Vm).disks[0].bytes / GIB });

    rig.spare([{ id: await rig.member("attachPersistentVolume")(server) }]);
    const parts = await audit();
    expect(parts).toMatchObject([{ id: vm, verdict: "stays", reason: expect.stringContaining("persistent volume") }]);
    expect(parts[0].remove).toBeUndefined();
  }),
);
