import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { type Rig, startRig } from "../../../test/proxmox/rig.js";
import { DEFAULT_PERIOD_MS } from "../../driver/period.js";
import { faultsOf, formatFault } from "../../kit/index.js";
import { MINUTE } from "../../support/clock.js";
import { checkBeside } from "./check-ranges.js";
import { basicsSchema, specSchema } from "./spec.js";
import { candidateVmids } from "./vmids.js";

const EXHAUSTED = { code: "ResourceExhausted" };
const SPEC = {
  region: "r1",
  template: { id: 9000 },
  cores: 1,
  memoryMiB: 1024,
  isoStorage: "mcm-iso",
  tags: { "kubernetes.io-cluster-a": "1", "kubernetes.io-role-node": "1" },
};

/** `count` addresses from 10.0.0.`first` on, with the VMIDs from `vmid` on. */
function range(count: number, { first = 20, vmid = 20_000, vlan = 10 } = {}) {
  const ipv4 = { start: `10.0.0.${first}`, end: `10.0.0.${first + count - 1}`, prefixLength: 24, gateway: "10.0.0.1" };
  return { vmidRange: { start: vmid, end: vmid + count - 1 }, networks: [{ bridge: "vmbr0", vlan, ipv4 }] };
}

/** As it is on the ISO in the VM's drive. */
function networkConfigOf({ cluster }: Rig, { node, config }: ReturnType<Rig["vm"]>) {
  const image = cluster().volume(node, config.scsi30.split(",")[0])?.data?.toString("latin1") ?? "";
  return JSON.parse(/\{"version":1,.*/.exec(image)?.[0] ?? "").config;
}

const inUse = (rig: Rig) =>
  rig
    .vms()
    .filter(({ startedAt }) => startedAt !== undefined)
    .map((vm) => networkConfigOf(rig, vm)[0].subnets[0].address);

describe("the guest's network settings", () => {
  it("name each NIC by its MAC address, with its addresses, routes and name servers", async () => {
    const rig = await startRig();
    rig.access.acl["/sdn"] = ["SDN.Use"];
    rig.template().agent = "0";
    const routes = [{ to: "10.1.0.0/16", via: "10.0.0.2", metric: 50 }];
    const machineClass = rig.classWith({
      vmidRange: { start: 500, end: 501 },
      networks: [
        {
          bridge: "vmbr0",
          queues: 2,
          ipv4: { start: "10.0.0.255", end: "10.0.1.0", prefixLength: 16, gateway: "10.0.0.1", routes },
          ipv6: { start: "FD00::FFFF", end: "fd00::ffff:ffff:ffff:ffff", prefixLength: 64, gateway: "fe80::1" },
          dns: { servers: ["10.0.0.53"], search: ["example.com"] },
        },
        { bridge: "vmbr1" },
        { bridge: "vmbr1", vlan: 7, dhcp: false },
      ],
    });
    rig.cluster().addGuest({ vmid: 500, node: "pve1", config: { name: "stranger" } });
    const addresses = ["10.0.1.0", "fd00::1:0"].map((address) => ({ type: "InternalIP", address }));
    expect(await rig.create("m-1", machineClass)).toMatchObject({ addresses });

    const { config } = rig.vm("m-1");
    const nic = (index: number) => {
      return { type: "physical", name: `eth${index}`, mac_address: config[`net${index}`].slice(7, 24).toLowerCase() };
    };
    const dns = { dns_nameservers: ["10.0.0.53"], dns_search: ["example.com"] };
    const route = { network: "10.1.0.0/16", gateway: "10.0.0.2", metric: 50 };
    expect(networkConfigOf(rig, rig.vm("m-1"))).toEqual([
      {
        ...nic(0),
        subnets: [
          { type: "static", address: "10.0.1.0/16", gateway: "10.0.0.1", routes: [route], ...dns },
          { type: "static6", address: "fd00::1:0/64", gateway: "fe80::1", ...dns },
        ],
      },
      { ...nic(1), subnets: [{ type: "dhcp4", metric: 2001 }] },
      { ...nic(2), subnets: [] },
      { type: "nameserver", address: ["10.0.0.53"], search: ["example.com"] },
    ]);
    expect(config.net0).toMatch(/,queues=2$/);
    // With no guest agent, a new driver, and a class that has lost its ranges.
    expect(await rig.newDriver().status("m-1", "proxmox://r1/501")).toMatchObject({ addresses });
  });

  it("give DHCP to each of the template's NICs", async () => {
    const rig = await startRig();
    rig.template().net10 = "e1000=BC:24:11:AA:AA:AA,bridge=vmbr0";
    await rig.create("m-1", rig.classWith({ networks: undefined }));
    expect(networkConfigOf(rig, rig.vm("m-1"))).toMatchObject([
      { name: "eth0", subnets: [{ type: "dhcp4" }] },
      {
        name: "eth1",
        mac_address: rig.vm("m-1").config.net10.slice(6, 23).toLowerCase(),
        subnets: [{ type: "dhcp4" }],
      },
    ]);
  });
});

describe("a range", () => {
  it("of 50 gives 60 concurrent creates of two drivers 50 addresses and 10 shortages", {
    timeout: 120_000,
  }, async () => {
    const rig = await startRig();
    const drivers = [rig.newDriver(), rig.newDriver()];
    const classes = ["a", "b"].map((name) => ({ ...rig.classWith(range(50)), name, namespace: name }));
    const ends = await Promise.allSettled(
      Array.from({ length: 60 }, (_, index) => drivers[index % 2].create(`m-${index}`, classes[index % 2])),
    );
    const given = ends.flatMap((end) => (end.status === "fulfilled" ? end.value.addresses[0].address : []));
    const all = Array.from({ length: 50 }, (_, index) => `10.0.0.${20 + index}`);
    expect(given.sort()).toEqual(all);
    expect(inUse(rig).sort()).toEqual(all.map((address) => `${address}/24`));
    expect(ends.flatMap((end) => (end.status === "rejected" ? end.reason.code : []))).toEqual(
      Array(10).fill("ResourceExhausted"),
    );
    expect(rig.simulator.inventory()).toEqual({ "running VMs": 50, "stopped VMs": 0, ISOs: 50 });
  });

  it("is offered whole to each Machine", () => {
    fc.assert(
      fc.property(fc.string(), fc.integer({ min: 1, max: 230 }), (name, count) => {
        const basics = { ...basicsSchema.parse({ ...SPEC, ...range(count) }), namespace: "" };
        expect(new Set(candidateVmids(basics, name)).size).toBe(count);
      }),
      { seed: 1 },
    );
  });

  it("that is full refuses before any write, and has room again when a VM is gone", async () => {
    const rig = await startRig();
    const machineClass = rig.classWith(range(2));
    const [first] = await Promise.all([rig.create("m-1", machineClass), rig.create("m-2", machineClass)]);
    const { writes } = rig.record();
    await expect(rig.create("m-3", machineClass)).rejects.toMatchObject({
      ...EXHAUSTED,
      message: expect.stringContaining("no address from 10.0.0.20 to 10.0.0.21 is free"),
    });
    expect(writes()).toEqual([]);
    await rig.remove("m-1", first.providerId, machineClass);
    expect((await rig.create("m-3", machineClass)).addresses).toEqual(first.addresses);
  });

  it("costs a create no more when it is nearly full", async () => {
    const rig = await startRig();
    const machineClass = rig.classWith(range(12));
    const readsOf = async (name: string) => {
      rig.clock.advance(2 * MINUTE);
      const { all } = rig.record();
      await rig.newDriver().create(name, machineClass);
      return all().filter((request) => request.endsWith("/config")).length;
    };
    const first = await readsOf("first");
    await Promise.all(Array.from({ length: 10 }, (_, index) => rig.create(`m-${index}`, machineClass)));
    expect(await readsOf("last")).toBe(first);
  });

  it("is taken from a VM that waits, for a class that can start", async () => {
    const rig = await startRig();
    const large = { ...rig.classWith({ ...range(1), memoryMiB: 65_536 }), name: "large" };
    for (const node of rig.cluster().nodes) node.hostBytes = node.memoryBytes / 1.1;
    await expect(rig.create("waits", large)).rejects.toMatchObject(EXHAUSTED);
    expect(rig.vm("waits")).toBeDefined();
    await rig.create("starts", rig.classWith(range(1)));
    expect(rig.vms().map(({ config }) => config.name)).toEqual(["starts"]);
  });
});

describe("classes that pair one address with different VMIDs", () => {
  const classesOn = (rig: Rig) => [
    rig.classWith(range(1)),
    { ...rig.classWith(range(1, { vmid: 30_000 })), name: "b" },
  ];

  it("do not both get it, and check says why", async () => {
    const rig = await startRig();
    const [a, b] = classesOn(rig);
    await rig.create("m-1", a);
    await expect(rig.newDriver().create("m-2", b)).rejects.toMatchObject(EXHAUSTED);
    expect(await rig.complaints(b)).toContain(
      "fault: providerSpec.networks[0].ipv4: another class pairs these addresses with other VMIDs: 10.0.0.20 is VM 20000's, not 30000's",
    );
    await rig.create("m-3", rig.classWith(range(1, { vmid: 40_000, vlan: 11 })));
  });

  it("do not both get it when two drivers create at once, and one of them gets it in the end", async () => {
    const rig = await startRig();
    const attempts = classesOn(rig).map((machineClass, index) => {
      const driver = rig.newDriver();
      return () => driver.create(`m-${index}`, machineClass).catch(() => undefined);
    });
    await Promise.all(attempts.map((attempt) => attempt()));
    expect(rig.simulator.tally()["VMs cloned"]).toBe(2);
    expect(inUse(rig).length).toBeLessThan(2);
    for (const attempt of [...attempts, ...attempts]) await attempt();
    expect(inUse(rig)).toEqual(["10.0.0.20/24"]);
    expect(rig.vms()).toHaveLength(1);
  });

  it.each([
    [range(10), []],
    [range(10, { first: 25, vmid: 20_005 }), []],
    [range(10, { first: 30, vmid: 20_010 }), []],
    [range(10, { vmid: 30_000, vlan: 11 }), []],
    [{ ...range(10, { vmid: 30_000 }), region: "r2" }, []],
    [range(10, { first: 29, vmid: 30_000 }), [["fault", /of class other.*start vmidRange at 20009/]]],
    [range(10, { first: 100, vmid: 20_009 }), [["warning", /class other, which has other addresses/]]],
  ])("are found before either has a VM: %#", (own, expected) => {
    const [spec, other] = [own, range(10)].map((fields) => specSchema.parse({ ...SPEC, ...fields }));
    expect(checkBeside(spec, other, "other")).toMatchObject(
      expected.map(([level, message]) => ({ level, message: expect.stringMatching(message) })),
    );
  });
});

describe("a waiting VM whose class gets other addresses", () => {
  it.each([false, true])(
    "is made anew only on proof, and never starts with the old one (restart: %s)",
    async (restart) => {
      const rig = await startRig();
      rig.simulator.setCapacity("full");
      await expect(rig.create("m-1", rig.classWith(range(1)))).rejects.toMatchObject(EXHAUSTED);
      rig.simulator.setCapacity("free");
      rig.clock.advance(DEFAULT_PERIOD_MS);
      const created = (restart ? rig.newDriver() : rig).create("m-1", rig.classWith(range(1, { first: 90 })));
      if (restart) await expect(created).rejects.toThrow("VM 20000 was made with 10.0.0.20");
      else await created;
      expect(inUse(rig)).toEqual(restart ? [] : ["10.0.0.90/24"]);
    },
  );
});

it("check tells the room, and the VMIDs that others hold", async () => {
  const rig = await startRig();
  const machineClass = rig.classWith(range(5));
  rig.cluster().addGuest({ vmid: 20_003, node: "pve1", config: { name: "stranger" } });
  await rig.create("m-1", machineClass);
  expect((await rig.check(machineClass)).map(formatFault)).toEqual(
    expect.arrayContaining([
      "providerSpec.networks[0].ipv4: 3 of 5 addresses are free",
      ": room for 3 more (limited by the free addresses)",
      "providerSpec.vmidRange: these VMIDs are in other use, so their addresses cannot be had: 20003",
    ]),
  );
});

describe("a class is refused", () => {
  const { vmidRange, networks } = range(10);
  const [nic] = networks;
  const withNic = (fields: object) => ({ vmidRange, networks: [{ ...nic, ...fields }] });
  const withRange = (fields: object) => withNic({ ipv4: { ...nic.ipv4, ...fields } });

  it.each([
    [{ networks }, "vmidRange: must have one VMID for each of the 10 addresses of networks[0].ipv4"],
    [{ networks, vmidRange: { start: 9995, end: 10_004 } }, "vmidRange: must not hold 9999"],
    [{ vmidRange, networks: [nic, nic] }, "networks[1].ipv4: must not overlap networks[0]"],
    [withRange({ start: "10.0.0.20/24" }), "ipv4.start: must be an IPv4 address"],
    [withRange({ start: "fd00::1" }), "ipv4.start: must be an IPv4 address"],
    [withRange({ end: "10.0.0.19" }), "ipv4.end: must not be below start"],
    [withRange({ end: "10.0.1.5" }), "ipv4.end: must be in the subnet of 10.0.0.20/24"],
    [withRange({ start: "10.0.0.0", gateway: undefined }), "ipv4.start: must not be the subnet's own address"],
    [withRange({ end: "10.0.0.255" }), "ipv4.end: must not be the broadcast address"],
    [withRange({ gateway: "10.0.0.25" }), "ipv4.gateway: must not be in the range"],
    [withRange({ gateway: "10.0.1.1" }), "ipv4.gateway: must be in the subnet"],
    [withRange({ prefixLength: 33 }), "ipv4.prefixLength: must be from 1 to 32"],
    [
      withRange({ routes: [{ to: "10.1.0.1/16", via: "10.0.0.2" }] }),
      "routes[0].to: must be a network's first address",
    ],
    [withRange({ routes: [{ to: "10.1.0.0/16", via: "10.0.0.22" }] }), "routes[0].via: must not be in the range"],
    [withNic({ ipv6: { start: "fd00::1%eth0", end: "fd00::ff", prefixLength: 64 } }), "ipv6.start: must be an IPv6"],
    [withNic({ ipv4: undefined, ipv6: { start: "fd00::1", end: "fd00::1:1", prefixLength: 64 } }), "at most 65536"],
    [withNic({ dhcp: true }), "dhcp: must not be true beside ipv4"],
    [withNic({ dns: { servers: ["dns.example.com"] } }), "servers[0]: must be an IP address"],
    [withNic({ dns: { servers: ["::1"], search: ["a b"] } }), "search[0]: must be a domain"],
    [withNic({ ipv4: undefined, dns: { servers: ["10.0.0.53"] } }), "dns: needs ipv4 or ipv6"],
    [withNic({ model: "e1000", queues: 2 }), "queues: needs model: virtio"],
    [{ vmTags: ["MCM-ip-10.0.0.20+vmbr0"] }, "vmTags[0]: must not have the form of one of the driver's own"],
    [{ vmTags: ["a;b"] }, "vmTags[0]: must be letters"],
  ])("for one reason: %#, %s", (fields, fault) => {
    expect(faultsOf(specSchema, { ...SPEC, ...fields }, []).map(formatFault)).toEqual([expect.stringContaining(fault)]);
  });
});
