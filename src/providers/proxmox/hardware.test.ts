import { describe, expect, it } from "vitest";
import { type Rig, startRig } from "../../../test/proxmox/rig.js";
import { DEFAULT_PERIOD_MS } from "../../driver/period.js";
import { MINUTE } from "../../support/clock.js";
import { GIB } from "../../support/units.js";

const EXHAUSTED = { code: "ResourceExhausted" };

const roomOf = async (rig: Rig, spec: object) =>
  (await rig.newDriver().check(rig.classWith(spec))).find(({ room }) => room !== undefined)?.room;
const disksOf = ({ cluster }: Rig) =>
  cluster().volumes.flatMap(({ volid }) => (volid.includes("-disk-") && !volid.includes("base-") ? volid : []));

describe("data disks", () => {
  const dataDisks = [{ sizeGiB: 100 }, { sizeGiB: 900, storage: "local-lvm", backup: false }];
  async function start() {
    const rig = await startRig();
    rig.access.acl["/storage/local-lvm"] = rig.access.acl["/storage/ceph"];
    return rig;
  }

  it("take the free slots, and go with the VM whatever the class says by then", async () => {
    const rig = await start();
    rig.template().scsi1 = `${rig.cluster().addVolume("pve1", "ceph:base-9000-disk-1", GIB).volid},size=1G`;
    const { providerId } = await rig.create("m-1", rig.classWith({ dataDisks }));
    const { vmid, config } = rig.vm("m-1");
    expect(config).toMatchObject({
      scsi2: `ceph:vm-${vmid}-disk-2,discard=on,size=100G`,
      scsi3: `local-lvm:vm-${vmid}-disk-3,backup=0,discard=on,size=900G`,
    });
    await rig.newDriver().remove("m-1", providerId);
    expect(disksOf(rig)).toEqual([]);
  });

  it("are not deleted once a person has detached them", async () => {
    const rig = await start();
    const { providerId } = await rig.create("m-1", rig.classWith({ dataDisks }));
    const { config } = rig.vm("m-1");
    config.unused0 = config.scsi1.split(",")[0];
    delete config.scsi1;
    await expect(rig.remove("m-1", providerId)).rejects.toThrow(`would delete the volume ${config.unused0}`);
    expect(disksOf(rig)).toHaveLength(3);
  });

  it("count in placement, each on its storage", async () => {
    const rig = await start();
    expect(await roomOf(rig, { dataDisks })).toBe(6);
    expect(await roomOf(rig, { dataDisks: [{ sizeGiB: 5000 }] })).toBe(3);
    expect(await roomOf(rig, { dataDisks: [{ sizeGiB: 5000 }], clone: { full: false } })).toBe(3);
    const ends = await Promise.allSettled([..."abcdefg"].map((name) => rig.create(name, rig.classWith({ dataDisks }))));
    expect(ends.flatMap((end) => (end.status === "rejected" ? end.reason.message : []))).toEqual([
      expect.stringContaining("storage local-lvm has 200 of 900 GiB left on node pve1"),
    ]);
    expect(rig.simulator.tally()["VMs cloned"]).toBe(6);
  });

  it("that find no space keep the VM and the disks so far, which are not made twice", async () => {
    const rig = await start();
    const machineClass = rig.classWith({ dataDisks, nodes: ["pve1"] });
    const local = Object.assign(rig.cluster().storages[1], { type: "lvm" });
    rig.simulator.intercept((request, pass) => {
      if (request.url.endsWith("/clone")) local.totalBytes = GIB;
      return pass();
    });
    await expect(rig.create("m-1", machineClass)).rejects.toMatchObject({
      ...EXHAUSTED,
      shortages: [{ resource: "storage", scope: "storage local-lvm on node pve1" }],
    });
    expect(disksOf(rig)).toHaveLength(2);
    local.totalBytes = 2000 * GIB;
    await rig.newDriver().create("m-1", machineClass);
    expect(disksOf(rig)).toHaveLength(3);
  });

  it("need their storage and its privilege", async () => {
    const rig = await start();
    rig.access.acl["/storage/local-lvm"] = ["Datastore.Audit"];
    expect(await rig.complaints(rig.classWith({ dataDisks }))).toEqual([
      "fault: : the login lacks Datastore.AllocateSpace on /storage/local-lvm",
    ]);
    const { writes } = rig.record();
    await expect(rig.create("m-1", rig.classWith({ dataDisks: [{ sizeGiB: 1, storage: "mcm-iso" }] }))).rejects.toThrow(
      "dataDisks[0].storage: storage mcm-iso does not allow content images",
    );
    await expect(
      rig.create("m-1", rig.classWith({ dataDisks: [{ ...dataDisks[1], format: "qcow2" }] })),
    ).rejects.toThrow("dataDisks[0].format: storage local-lvm holds only raw disks");
    expect(writes()).toEqual([]);
  });
});

describe("PCI devices", () => {
  const pciDevices = [{ mapping: "gpu" }];
  /** pve1 has two, pve2 one, and pve3 none. */
  async function start() {
    const rig = await startRig();
    rig.access.acl["/mapping/pci/gpu"] = ["Mapping.Use"];
    rig.cluster().pciMappings.gpu = [
      { node: "pve1", path: "0000:01:00" },
      { node: "pve1", path: "0000:02:00" },
      { node: "pve2", path: "0000:01:00" },
    ];
    return rig;
  }

  it.each(["class", "template"])("of the %s are given out to the last, and then are a shortage", async (source) => {
    const rig = await start();
    if (source === "template") rig.template().hostpci0 = "mapping=gpu";
    const spec = source === "class" ? { pciDevices } : {};
    expect(await roomOf(rig, spec)).toBe(3);
    const [first] = await Promise.all([..."abc"].map((name) => rig.create(name, rig.classWith(spec))));
    expect(
      rig
        .vms()
        .map(({ node, devices }) => `${node} ${devices}`)
        .sort(),
    ).toEqual(["pve1 0000:01:00", "pve1 0000:02:00", "pve2 0000:01:00"]);

    rig.clock.advance(MINUTE);
    const { writes } = rig.record();
    await expect(rig.newDriver().create("d", rig.classWith(spec))).rejects.toMatchObject({
      ...EXHAUSTED,
      message: expect.stringContaining("node pve1 has 0 of 2 PCI devices gpu left"),
    });
    expect(writes()).toEqual([]);
    await rig.remove("a", first.providerId);
    await rig.create("d", rig.classWith(spec));
  });

  it("count as given when a stranger has them, stopped or by their address", async () => {
    const rig = await start();
    rig.cluster().addGuest({ vmid: 200, node: "pve1", config: { hostpci0: "mapping=gpu,pcie=1" } });
    rig.cluster().addGuest({ vmid: 201, node: "pve2", config: { hostpci3: "01:00.0", hostpci4: "host=0000:07:00" } });
    expect(await roomOf(rig, { pciDevices })).toBe(1);
    expect(await roomOf(rig, { pciDevices: [...pciDevices, ...pciDevices] })).toBe(0);
  });

  it.each(["pve1", "pve2"])(
    "that only the start finds taken on %s are a shortage, and the VM is kept",
    async (node) => {
      const rig = await start();
      const holder = rig
        .cluster()
        .addGuest({ vmid: 200, node, config: {}, startedAt: 0, devices: ["0000:01:00", "0000:02:00"] });
      const machineClass = rig.classWith({ pciDevices, nodes: [node] });
      await expect(rig.create("m-1", machineClass)).rejects.toMatchObject(EXHAUSTED);
      holder.startedAt = undefined;
      rig.clock.advance(DEFAULT_PERIOD_MS);
      await rig.create("m-1", machineClass);
      expect(rig.simulator.tally()["VMs cloned"]).toBe(1);
    },
  );

  it("of the class replace the template's", async () => {
    const rig = await start();
    Object.assign(rig.template(), { machine: "q35", hostpci0: "mapping=gpu", hostpci5: "mapping=gpu" });
    await rig.create("m-1", rig.classWith({ pciDevices: [{ mapping: "gpu", pcie: true }] }));
    await rig.create("m-2", rig.classWith({ pciDevices: [] }));
    const devicesOf = (name: string) =>
      Object.entries(rig.vm(name).config).filter(([key]) => key.startsWith("hostpci"));
    expect([devicesOf("m-1"), devicesOf("m-2")]).toEqual([[["hostpci0", "mapping=gpu,pcie=1"]], []]);
  });

  it.each([
    [
      { pciDevices: [{ mapping: "gpv" }] },
      {},
      'no PCI mapping gpv (did you mean "gpu"?), or Mapping.Use on /mapping/pci/gpv',
    ],
    [{ pciDevices: [{ mapping: "gpu", pcie: true }] }, {}, "pciDevices[0].pcie: needs the machine type q35"],
    [{ pciDevices, nodes: ["pve3"] }, {}, "node pve3 has 0 of the 1 PCI devices gpu"],
    [{}, { usb0: "mapping=key" }, "Mapping.Use"],
    [{ pciDevices: [] }, { hostpci0: "mapping=nic" }, "Mapping.Use"],
    [{}, { hostpci0: "0000:01:00" }, "only root"],
  ])("fail check where they fail a create: %j, %j", async (spec, template, reason) => {
    const rig = await start();
    Object.assign(rig.template(), template);
    const faults = (await rig.complaints(rig.classWith(spec))).filter((line) => line.startsWith("fault"));
    expect(faults.join("\n")).toContain(reason);
    await expect(rig.create("m-1", rig.classWith(spec))).rejects.toThrow(reason);
    expect(rig.vms()).toEqual([]);
  });
});

describe("HA", () => {
  async function start() {
    const rig = await startRig();
    rig.access.acl["/"] = ["Sys.Console"];
    Object.assign(rig.cluster().storages[2], { type: "nfs", shared: true });
    return { ...rig, machineClass: rig.classWith({ ha: true }) };
  }

  it("takes a VM once it runs, and lets go of it before a delete stops it", async () => {
    const { machineClass, ...rig } = await start();
    rig.simulator.setCapacity("full");
    await expect(rig.create("m-1", machineClass)).rejects.toMatchObject(EXHAUSTED);
    expect(rig.vm("m-1").ha).toBeUndefined();
    rig.simulator.setCapacity("free");
    const { providerId } = await rig.newDriver().create("m-1", machineClass);
    const { vmid, node, ha } = rig.vm("m-1");
    expect(ha).toBe(true);

    const { writes } = rig.record();
    await rig.remove("m-1", providerId);
    expect(writes().slice(0, 2)).toEqual([
      `DELETE /cluster/ha/resources/vm%3A${vmid}`,
      `POST /nodes/${node}/qemu/${vmid}/status/stop`,
    ]);
    expect(rig.vms()).toEqual([]);
  });

  it("is made up for after a crash, but not forced back on a Machine that has its ID", async () => {
    const { machineClass, ...rig } = await start();
    rig.simulator.intercept((request, pass) => (request.url.includes("/ha/") ? Promise.reject() : pass()));
    await expect(rig.create("m-1", machineClass)).rejects.toMatchObject({ code: "Unavailable" });
    rig.simulator.intercept(undefined);
    const next = rig.newDriver();
    await expect(next.status("m-1", "", machineClass)).rejects.toMatchObject({ code: "NotFound" });
    const { providerId } = await next.create("m-1", machineClass);
    expect(rig.vm("m-1").ha).toBe(true);
    rig.vm("m-1").ha = false;
    expect(await next.status("m-1", providerId, machineClass)).toMatchObject({ providerId });
  });

  it("needs its privilege, and storage that another node can reach", async () => {
    const rig = await startRig();
    expect(await rig.complaints(rig.classWith({ ha: true, nodes: ["pve1"] }))).toEqual([
      "fault: providerSpec.ha: HA needs shared storage, and mcm-iso is node pve1's own",
      "fault: : the login lacks Sys.Console on /",
    ]);
  });
});

describe("tags", () => {
  it("are the template's, even a registered one, the user's and the driver's, but not another Machine's", async () => {
    const rig = await startRig();
    rig.cluster().tagPolicy.registered = ["Approved", "mcm-x"];
    rig.template().tags = "Approved;mcm-x;kubernetes.io-cluster-other;mcm-000000-000000000000;mcm-ip-10.0.0.9+vmbr0";
    const machineClass = rig.classWith({ vmTags: ["team-a", "approved"] });
    await rig.create("m-1", machineClass);
    expect(rig.vm("m-1").config.tags).toMatch(
      /^approved;kubernetes.io-cluster-shoot--demo--pve;kubernetes.io-role-node;mcm-(?!000000)\w+-\w+;mcm-x;team-a$/,
    );
  });

  it("of a template that was a Machine's VM do not hide a fresh clone from a restarted driver", async () => {
    const rig = await startRig();
    rig.template().tags = "mcm-000000-000000000000";
    rig.simulator.intercept((request, pass) => (request.method === "PUT" ? Promise.reject() : pass()));
    rig.cluster().sample = () => undefined;
    await expect(rig.create("m-1")).rejects.toMatchObject({ code: "Unavailable" });
    rig.simulator.intercept(undefined);
    await rig.newDriver().create("m-1");
    expect(rig.simulator.tally()["VMs cloned"]).toBe(1);
  });

  it.each([
    [{ registered: ["prod"] }, [], "vmTags[0]: the datacenter lets only a login with Sys.Modify on / set the tag prod"],
    [{ registered: ["new"] }, ["Sys.Audit"], "vmTags[1]: the datacenter lets only"],
    [{ userAllow: "existing" }, ["Sys.Audit"], "user-allow is existing"],
  ])("that the datacenter forbids fail check: %j", async (policy, privileges, fault) => {
    const rig = await startRig();
    Object.assign(rig.cluster().tagPolicy, policy);
    if (privileges.length > 0) rig.access.acl["/"] = privileges;
    rig.cluster().addGuest({ vmid: 200, node: "pve1", config: { tags: "prod" } });
    const machineClass = rig.classWith({ vmTags: ["prod", "new"] });
    expect(await rig.complaints(machineClass)).toEqual([expect.stringContaining(fault)]);
    await expect(rig.create("m-1", machineClass)).rejects.toMatchObject({ code: "PermissionDenied" });
  });
});

it.each([
  [true, undefined, "1"],
  [false, "1", "0"],
  [undefined, "1", "1"],
])("startOnBoot %s on a template with onboot %s gives %s", async (startOnBoot, inherited, onboot) => {
  const rig = await startRig();
  if (inherited) rig.template().onboot = inherited;
  await rig.create("m-1", rig.classWith({ startOnBoot }));
  expect(rig.vm("m-1").config.onboot).toBe(onboot);
});

it.each([
  ["virtio0", undefined, "virtio-scsi-single"],
  ["virtio0", "virtio-scsi-pci", "virtio-scsi-pci"],
  ["scsi0", undefined, undefined],
])("the user data is on a controller that the guest knows: root on %s, scsihw %s", async (slot, before, after) => {
  const rig = await startRig();
  const { scsi0, scsihw: _, ...rest } = rig.template();
  const config = { ...rest, [slot]: scsi0, boot: `order=${slot}`, ...(before && { scsihw: before }) };
  Object.assign(rig.cluster().guests.get(9000) ?? {}, { config });
  await rig.create("m-1");
  expect(rig.vm("m-1").config.scsi30).toContain("-m-1.iso");
  expect(rig.vm("m-1").config.scsihw).toBe(after);
});
