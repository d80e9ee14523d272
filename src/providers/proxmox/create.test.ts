import { describe, expect, it } from "vitest";
import { type Rig, startRig } from "../../../test/proxmox/rig.js";
import { addTemplate } from "../../simulators/proxmox/sample.js";
import { MINUTE } from "../../support/clock.js";
import { basicsSchema } from "./spec.js";
import { candidateVmids } from "./vmids.js";

const candidatesOf = ({ sample }: Rig, name: string) => candidateVmids(basicsSchema.parse(sample.providerSpec), name);

describe("a new VM", () => {
  it("has the class's size, NIC, pool and tags, and the user data in place of the cloud-init drive", async () => {
    const { create, classWith, vm, cluster } = await startRig();
    const networks = [{ bridge: "vmbr0", vlan: 10, mtu: 1400, firewall: true }];
    const machine = await create("m-1", classWith({ cores: 3, sockets: 2, cpuType: "host", networks }));
    const { vmid, config, pool, node } = vm("m-1");
    expect(machine).toEqual({ providerId: `proxmox://r1/${vmid}`, nodeName: "m-1", addresses: [] });
    expect(pool).toBe("k8s");
    expect(config).toMatchObject({
      cores: "3",
      sockets: "2",
      memory: "4096",
      cpu: "host",
      scsi0: `ceph:vm-${vmid}-disk-0,discard=on,size=20G`,
      net0: expect.stringMatching(/^virtio=BC:24:11[:\w]+,bridge=vmbr0,firewall=1,mtu=1400,tag=10$/),
      tags: expect.stringMatching(
        /^gardenlinux;kubernetes.io-cluster-shoot--demo--pve;kubernetes.io-role-node;mcm-\w+-\w+;stable$/,
      ),
    });
    expect(cluster().volume(node, config.scsi30.split(",")[0])?.data?.toString()).toContain("join <<BOOTSTRAP_TOKEN>>");
    expect(cluster().volume(node, `ceph:vm-${vmid}-cloudinit`)).toBeUndefined();
    expect(config.ide2).toBeUndefined();
  });

  it("has the SMBIOS fields that the cloud controller manager and the CSI plugin read", async () => {
    const { create, classWith, vm } = await startRig();
    const fieldsOf = (name: string) => {
      const [, serial, sku] = /^uuid=[-\w]{36},base64=1,serial=(.+),sku=(.+)$/.exec(vm(name).config.smbios1) ?? [];
      return [atob(serial), atob(sku)];
    };
    await Promise.all([create("m-1"), create("m-2", classWith({ instanceType: "m1.large" }))]);
    expect(fieldsOf("m-1")).toEqual([`h=m-1;i=${vm("m-1").vmid}`, "2VCPU-4GB"]);
    expect(fieldsOf("m-2")[1]).toBe("m1.large");
  });

  it("sheds what would break it of the template: protection, a larger balloon, vcpus and further NICs", async () => {
    const rig = await startRig();
    const inherited = { protection: "1", memory: "16384", balloon: "8192", vcpus: "1", boot: "c", bootdisk: "scsi0" };
    Object.assign(rig.template(), inherited, { net1: "virtio=BC:24:11:AA:AA:AA,bridge=vmbr0" });
    await rig.create("m-1");
    const { config } = rig.vm("m-1");
    expect(config).toMatchObject({ protection: "0", balloon: "4096", boot: "c" });
    expect([config.vcpus, config.net1]).toEqual([undefined, undefined]);
  });

  it("leaves the template's own CD-ROM and NICs alone when the class names none", async () => {
    const rig = await startRig();
    const { volid } = rig.cluster().addVolume("pve1", "mcm-iso:iso/tools.iso", 1024);
    rig.template().ide2 = `${volid},media=cdrom`;
    await rig.create("m-1", rig.classWith({ networks: undefined, rootDisk: undefined }));
    const { config, node } = rig.vm("m-1");
    expect(config).toMatchObject({ ide2: `${volid},media=cdrom`, scsi30: expect.stringContaining("-m-1.iso") });
    expect(config.net0).toMatch(/bridge=vmbr0$/);
    expect(config.scsi0).toMatch(/size=4G$/);
    expect(node, "a local ISO ties clones to the template's node").toBe("pve1");
  });

  it.each([{ id: 9000 }, { name: "gardenlinux" }, { tags: ["Stable", "gardenlinux"] }])(
    "comes from template %j",
    async (template) => {
      const { create, classWith, cluster, record } = await startRig();
      addTemplate(cluster(), { vmid: 8000, node: "pve1", storage: "ceph" }, { name: "old", tags: "gardenlinux" });
      cluster().sample();
      const { writes } = record();
      await create("m-1", classWith({ template }));
      expect(writes()[0]).toBe("POST /nodes/pve1/qemu/9000/clone");
    },
  );

  it("can be a linked clone, or a full one on another storage", async () => {
    const { create, classWith, cluster, access, vm } = await startRig();
    access.acl["/storage/local-lvm"] = access.acl["/storage/ceph"];
    await create("linked", classWith({ clone: { full: false } }));
    await create("local", classWith({ clone: { storage: "local-lvm" } }));
    expect(cluster().volume("pve1", `ceph:vm-${vm("linked").vmid}-disk-0`)).toMatchObject({ usedBytes: 0 });
    expect(vm("local")).toMatchObject({ node: "pve1", config: { scsi0: expect.stringMatching(/^local-lvm:/) } });
  });

  it("takes the longest name that is allowed", async () => {
    const { create, list } = await startRig();
    await create("a".repeat(200));
    expect(await list()).toMatchObject([{ name: "a".repeat(200), leftover: false }]);
    await expect(create("a".repeat(201))).rejects.toThrow("machine.name: must be at most 200 characters");
  });
});

describe("a create that is cut off", () => {
  it("while the clone is still anonymous, clones once and destroys nothing", async () => {
    const { create, kill, newDriver, simulator, cluster, vms } = await startRig();
    // Without a cloud-init drive, the root disk is the first to be copied.
    delete cluster().guests.get(9000)?.config.ide2;
    cluster().durations.copy = 3 * MINUTE;
    simulator.intercept((_, pass) => {
      if (vms().length > 0) void kill();
      return pass();
    });
    await expect(create("m-1")).rejects.toThrow();
    simulator.intercept(undefined);
    const [stub] = vms();
    expect(stub.config).toEqual({ lock: "clone", description: " qmclone temporary file" });

    const restarted = newDriver();
    await expect(restarted.status("m-1")).rejects.toMatchObject({ code: "NotFound" });
    expect(await restarted.create("m-1")).toMatchObject({ providerId: `proxmox://r1/${stub.vmid}` });
    expect(simulator.requests.filter(({ path }) => path.endsWith("/clone"))).toHaveLength(1);
    expect(simulator.requests.filter(({ method }) => method === "DELETE")).toEqual([]);
    expect(vms()).toEqual([stub]);
  });

  it("and resumed with a new bootstrap token, starts with that one and keeps no other", async () => {
    const { create, newDriver, simulator, classWith, cluster } = await startRig();
    simulator.setCapacity("full");
    await expect(create("m-1")).rejects.toMatchObject({ code: "ResourceExhausted" });
    simulator.setCapacity("free");
    await newDriver().create("m-1", classWith({}, { userData: "#cloud-config\n# renewed" }));
    expect(cluster().volumes.flatMap(({ data }) => data?.includes("# renewed") ?? [])).toEqual([true]);
  });

  it("stops a bare copy that was started by hand, and boots it again with its user data", async () => {
    const { create, status, simulator, vm, record, clock } = await startRig();
    simulator.intercept((request, pass) => (request.method === "PUT" ? new Response("", { status: 400 }) : pass()));
    await expect(create("m-1")).rejects.toThrow("kept for the next attempt: VM");
    simulator.intercept(undefined);
    vm("m-1").startedAt = clock.now();
    await expect(status("m-1")).rejects.toMatchObject({ code: "NotFound" });
    const { writes } = record();
    await create("m-1");
    expect(writes().map((request) => request.split("/").at(-1))).toEqual([
      "stop",
      "resize",
      "upload",
      "config",
      "start",
    ]);
  });

  it("by its host's crash says how to unlock the clone", async () => {
    const { create, remove, vm } = await startRig();
    await create("m-1");
    Object.assign(vm("m-1"), { startedAt: undefined }).config.lock = "clone";
    for (const call of [create, remove]) {
      await expect(call("m-1")).rejects.toMatchObject({
        code: "FailedPrecondition",
        message: expect.stringContaining("qm unlock"),
      });
    }
  });
});

describe("VMIDs", () => {
  it.each([
    ["another node (HTTP 200, and a failed task)", "pve3", 200],
    ["the template's node", "pve1", 500],
  ])("after a collision on %s, the create moves on and leaves the stranger alone", async (_, node, status) => {
    const rig = await startRig();
    const [first, second] = candidatesOf(rig, "m-1");
    rig.simulator.intercept((request, pass) => {
      if (request.url.endsWith("/clone") && !rig.cluster().guests.has(first)) {
        rig.cluster().addGuest({ vmid: first, node, pool: "k8s", config: { name: "stranger" } });
      }
      return pass();
    });
    const { writes } = rig.record();
    expect(await rig.create("m-1")).toMatchObject({ providerId: `proxmox://r1/${second}` });
    expect(rig.simulator.requests.filter(({ path }) => path.endsWith("/clone")).map((one) => one.status)).toEqual([
      status,
      200,
    ]);
    expect(writes().filter((request) => request.includes(`/${first}`))).toEqual([]);
    expect(rig.vm("stranger").config).toEqual({ name: "stranger" });
  });

  it("a container, a hidden guest and a dead stub are all passed over", async () => {
    const rig = await startRig();
    const [container, hidden, stub, free] = candidatesOf(rig, "m-1");
    rig.cluster().addGuest({ vmid: container, node: "pve1", type: "lxc", config: {} });
    rig.cluster().addGuest({ vmid: hidden, node: "pve2", config: { name: "hidden" } });
    rig.access.acl[`/vms/${hidden}`] = [];
    rig.cluster().addGuest({ vmid: stub, node: "pve1", config: { lock: "clone" } });
    expect(await rig.create("m-1")).toMatchObject({ providerId: `proxmox://r1/${free}` });
  });

  it("a small range is used up to the last ID but the CSI plugin's, and then named", async () => {
    const { create, classWith, vms } = await startRig();
    const tight = classWith({ vmidRange: { start: 9997, end: 10_001 } });
    await Promise.all(["a", "b", "c", "d"].map((name) => create(name, tight)));
    expect(new Set(vms().map(({ vmid }) => vmid))).toEqual(new Set([9997, 9998, 10_000, 10_001]));
    await expect(create("e", tight)).rejects.toMatchObject({
      code: "ResourceExhausted",
      message: expect.stringContaining("vmidRange"),
    });
  });

  it("two drivers that create the same Machine at once make one VM", async () => {
    const { create, newDriver, vms, clock } = await startRig();
    const persist = (call: typeof create): ReturnType<typeof create> =>
      call("m-1").catch(async (error) => {
        expect(error.code).toBe("Unavailable");
        await clock.sleep(5000);
        return call("m-1");
      });
    const [one, other] = await Promise.all([persist(create), persist(newDriver().create)]);
    expect(one.providerId).toBe(other.providerId);
    expect(vms()).toHaveLength(1);
  });
});

describe("load", () => {
  it("clones that time out on the storage's lock are tried again", async () => {
    const { create, cluster, simulator } = await startRig();
    cluster().durations.allocate = 3000;
    await Promise.all(["a", "b", "c", "d", "e", "f"].map((name) => create(name)));
    const failures = [...cluster().tasks.values()].filter(({ exitStatus }) =>
      exitStatus?.includes("got lock request timeout"),
    );
    expect(failures.length).toBeGreaterThan(0);
    expect(simulator.inventory()).toEqual({ "running VMs": 6, "stopped VMs": 0, ISOs: 6 });
  });

  it("a create takes no more requests among 1,000 foreign VMs than among 10", async () => {
    async function requestsAmong(count: number) {
      const { create, cluster, record, clock } = await startRig();
      // Every task has ended at the first look, so that the count does not depend on timing.
      Object.assign(cluster().durations, { fork: 0, allocate: 0, copy: 0, start: 0, short: 0 });
      for (let index = 0; index < count; index++) {
        const config = {
          name: `foreign-${index}`,
          memory: "64",
          tags: "kubernetes.io-cluster-other;kubernetes.io-role-node",
        };
        cluster().addGuest({
          vmid: 100_000 + index * 7,
          node: `pve${1 + (index % 3)}`,
          config,
          startedAt: clock.now(),
        });
      }
      cluster().sample();
      const { all } = record();
      await create("m-1");
      return all().length;
    }
    expect([await requestsAmong(10), await requestsAmong(1000)]).toEqual([15, 15]);
  });
});

describe("a class that the cluster cannot serve is refused before any write", () => {
  it.each([
    [
      { template: { name: "gardenlinx" } },
      'providerSpec.template.name: the cluster has no template named gardenlinx (did you mean "gardenlinux"?)',
    ],
    [{ template: { tags: ["beta"] } }, "providerSpec.template.tags: the cluster has no template with the tags beta"],
    [{ template: { id: 500 } }, "providerSpec.template: VM 500 is not a template"],
    [{ template: { name: "twin" } }, "providerSpec.template: both 8001 and 8002 on node pve2 match"],
    [{ rootDisk: { sizeGiB: 3 } }, "providerSpec.rootDisk.sizeGiB: must be at least 4"],
    [
      { rootDisk: { sizeGiB: 9, device: "virtio0" } },
      "providerSpec.rootDisk.device: template 9000 has no disk virtio0",
    ],
    [{ nodes: ["pve1", "pv2"] }, 'providerSpec.nodes[1]: the cluster has no node pv2 (did you mean "pve2"?)'],
    [{ cores: 64 }, "providerSpec.cores: node pve1 has only 32 CPUs"],
    [{ isoStorage: "ceph" }, "providerSpec.isoStorage: storage ceph does not allow content iso"],
    [{ isoStorage: "mcm-is" }, 'providerSpec.isoStorage: the cluster has no storage mcm-is (did you mean "mcm-iso"?)'],
    [{ nodes: ["pve2"], clone: { storage: "local-lvm" } }, "providerSpec.template: node pve2 has no such template"],
  ])("%j", async (spec, message) => {
    const { create, classWith, cluster, access, record } = await startRig();
    access.acl["/storage"] = ["Datastore.Audit"];
    cluster().addGuest({ vmid: 500, node: "pve1", config: { name: "plain" } });
    for (const vmid of [8001, 8002]) addTemplate(cluster(), { vmid, node: "pve2", storage: "ceph" }, { name: "twin" });
    cluster().sample();
    const { writes } = record();
    await expect(create("m-1", classWith(spec))).rejects.toMatchObject({
      code: "InvalidArgument",
      message: expect.stringContaining(message),
    });
    expect(writes()).toEqual([]);
  });
});
