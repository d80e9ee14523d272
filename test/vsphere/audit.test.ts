import { expect, it } from "vitest";
import { auditOn } from "../conformance/audit.js";
import { onRig } from "./harness.js";
import { TAGS } from "./server.js";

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
    const { name, server } = await rig.machine("pool-a-5d4f8-aaaaa");
    const stray = "pool-a-5d4f8-bbbbb";
    const { id } = (await control("plant", { names: [stray] })).vms.find((vm) => vm.name === stray);
    await control("power", { vm: id, on: false });
    await control("attach", { vm: id, firstClass: true });
    rig.spare((await rig.resources()).filter((one) => one.id !== server.id));

    const { parts } = await auditOn(rig, { machines: [{ name, providerID: server.providerID }] });
    const findings = parts.filter(({ finding }) => finding);
    expect(findings).toMatchObject([{ id, reason: expect.stringContaining("persistent volume") }]);
    expect(findings[0].remove).toBeUndefined();
  }),
);
