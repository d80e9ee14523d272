import type { Backend, CloudObject, Harness, HarnessOptions } from "../../src/conformance/harness.js";
import proxmox from "../../src/providers/proxmox/module.js";
import { drivesIn } from "../../src/simulators/proxmox/guests.js";
import type { Cluster, Guest, Volume } from "../../src/simulators/proxmox/model.js";
import { freeDisks } from "../../src/simulators/proxmox/power.js";
import { startProxmoxSimulator } from "../../src/simulators/proxmox/simulator.js";
import { GIB } from "../../src/support/units.js";
import { withoutOne } from "./omit.js";

export const proxmoxBackend: Backend = {
  name: "Proxmox simulator",
  provider: proxmox,
  kind: "embedded",
  lacks: {
    leftovers: "the VM is made first and removed last, so no create that is cut off leaves anything without it",
    requestIDs: "Proxmox has none",
  },
  parts: ["vm", "disk", "iso"],
  keptInShortage: ["vm", "disk", "iso"],
  shortageReason: /Cannot allocate memory/,
  shortages: [
    {
      title: "memory that no guest has been given",
      cause({ simulator }) {
        for (const node of simulator.cluster().nodes) node.memoryBytes = GIB;
        simulator.cluster().sample();
      },
      reason: /no node has room.*MiB left/,
      resource: "hosts",
      scope: /^node pve\d$/,
      kept: [],
    },
    {
      title: "space that the list shows",
      cause({ simulator, mischief }) {
        mischief.setStorage("full");
        simulator.cluster().sample();
      },
      reason: /no node has room.*GiB left/,
      resource: "storage",
      scope: /^storage ceph$/,
      kept: [],
    },
    {
      title: "space that only the clone finds",
      cause({ simulator, mischief }, proxy) {
        // A thin storage would take the clone all the same.
        simulator.cluster().storages[0].type = "lvm";
        proxy.intercept(({ url }, pass) => {
          if (url.pathname.endsWith("/clone")) mischief.setStorage("full");
          return pass();
        });
      },
      reason: /not enough free space/,
      resource: "storage",
      scope: /^storage ceph$/,
      kept: [],
    },
  ],
  classify: ({ method, url }) =>
    url.pathname.endsWith("/access/ticket") ? "login" : method === "GET" ? "read" : "write",
  refusal: (_, reason) => ({
    status: 400,
    statusText: "Parameter verification failed.",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ data: null, errors: { description: reason } }),
  }),
  start: (options) => start(options, {}),
};

/** All classes and clusters share one small range, so that their Machines compete for its addresses. */
export const equippedProxmoxBackend: Backend = {
  ...proxmoxBackend,
  name: "Proxmox simulator, with static addresses and a data disk",
  parts: [...proxmoxBackend.parts, "disk"],
  keptInShortage: [...proxmoxBackend.keptInShortage, "disk"],
  start: (options) =>
    start(options, {
      dataDisks: [{ sizeGiB: 7 }],
      vmidRange: { start: 20_000, end: 20_015 },
      networks: [
        {
          bridge: "vmbr0",
          ipv4: { start: "10.0.0.20", end: "10.0.0.35", prefixLength: 24 },
          ipv6: { start: "fd00::20", end: "fd00::ff", prefixLength: 64 },
        },
        { bridge: "vmbr0", vlan: 10 },
      ],
    }),
};

async function start({ clock, expose }: HarnessOptions, fields: object): Promise<Harness> {
  const simulator = await startProxmoxSimulator({ clock });
  const { access, cluster } = simulator;
  const sample = simulator.sampleClass();
  Object.assign(sample.providerSpec, fields);
  // A ticket, since a token has no login to expire.
  const { username, password } = access;
  const secret = { url: await expose(simulator.url), username, password, userData: sample.secret.userData ?? "" };
  const machineClass = { ...sample, secret };
  const withSpec = (spec: object) => ({ ...machineClass, providerSpec: { ...sample.providerSpec, ...spec } });
  const guestOf = (server: Pick<CloudObject, "id">) =>
    [...cluster().guests.values()].find((one) => idOf(one) === server.id) as Guest;

  function volumeOf({ serial, volid, node, bytes, data, booted = false }: Volume): CloudObject[] {
    const { guests } = cluster();
    const [, vmid, isoName] = /:iso\/mcm-\w+-(\d+)-\w+-(.+)\.iso$/.exec(volid) ?? /:vm-(\d+)-/.exec(volid) ?? [];
    // The template's cloud-init drive is copied with it, and replaced by the ISO.
    if (!vmid || volid.endsWith("-cloudinit")) return [];
    const user = [...guests.values()].find(
      (guest) => (node ?? guest.node) === guest.node && drivesIn(guest.config).some((drive) => drive.volid === volid),
    );
    const owner = guests.get(Number(vmid));
    const kind = data ? "iso" : volid.includes("-pvc-") ? "persistent volume" : "disk";
    const machine = isoName ?? (owner ? nameOf(owner) : "");
    const disk = kind === "disk" ? { booted, heldBy: owner && idOf(owner) } : undefined;
    return [{ kind, id: `volume-${serial}`, machine, usedBy: user && idOf(user), disk, state: { volid, bytes } }];
  }

  /** A guest keeps what it has once read from its ISO. */
  const addresses = new WeakMap<Guest, string[]>();
  const addressesOf = (guest: Guest) =>
    addresses.get(guest) ?? addresses.set(guest, addressesOnIso(cluster(), guest)).get(guest);

  function attach(guest: Guest, name: string) {
    const { volid, serial } = cluster().addVolume(guest.node, `ceph:${name}`, GIB);
    guest.config.scsi5 = `${volid},backup=0,size=1G`;
    return `volume-${serial}`;
  }

  async function power(guest: Guest | undefined, action: "start" | "stop") {
    if (!guest || cluster().guests.get(guest.vmid) !== guest) return;
    const url = `${simulator.url}/api2/json/nodes/${guest.node}/qemu/${guest.vmid}/status/${action}`;
    const headers = { authorization: `PVEAPIToken=${access.tokenID}=${access.tokenSecret}` };
    await simulator.fetch(new Request(url, { method: "POST", headers }));
  }
  const [storage] = cluster().storages;
  const { totalBytes } = storage;

  return {
    simulator,
    mischief: {
      stop: (server) => power(guestOf(server), "stop"),
      async boot({ disk }, stay) {
        const guest = guestOf({ id: disk.heldBy });
        if (guest?.startedAt !== undefined) return;
        await power(guest, "start");
        await stay();
        await power(guest, "stop");
      },
      setStorage(state) {
        const used = cluster()
          .volumes.filter(({ volid }) => volid.startsWith("ceph:"))
          .reduce((sum, { bytes }) => sum + bytes, 0);
        storage.totalBytes = state === "full" ? used + GIB : totalBytes;
      },
      orders: (body, { state }) => state.volid.includes(`:vm-${/newid\W+(\d+)/.exec(body)?.[1]}-`),
      omitOne: ({ pathname }, text) =>
        /\/(cluster\/resources|content)$/.test(pathname)
          ? withoutOne(text, "data", ({ vmid, template, volid }) => {
              const guest = template || volid ? undefined : cluster().guests.get(vmid);
              const volume = cluster().volumes.find((one) => one.volid === volid);
              return guest ? idOf(guest) : volume && `volume-${volume.serial}`;
            })
          : undefined,
    },
    machineClass,
    invalidSpec: { ...sample.providerSpec, cores: "many" },
    confidential: [password],
    async resources() {
      const vms = [...cluster().guests.values()].filter(({ config }) => !config.template);
      const servers = vms.map((guest) => ({
        kind: "vm",
        id: idOf(guest),
        machine: nameOf(guest),
        providerID: `proxmox://${guest.config.description?.includes("//r2/") ? "r2" : "r1"}/${guest.vmid}`,
        finished: isFinished(guest),
        addresses: isFinished(guest) ? addressesOf(guest) : [],
        state: { ...guest.config, node: guest.node, running: guest.startedAt !== undefined },
      }));
      return [...servers, ...cluster().volumes.flatMap(volumeOf)];
    },
    setCapacity: async (state) => simulator.setCapacity(state),
    async removeServer(server) {
      const guest = guestOf(server);
      freeDisks(cluster(), guest);
      cluster().guests.delete(guest.vmid);
    },
    close: simulator.close,

    otherCluster: {
      ...withSpec({ tags: { "kubernetes.io-cluster-shoot--demo--other": "1", "kubernetes.io-role-node": "1" } }),
      namespace: "other",
    },
    otherPlace: withSpec({ region: "r2" }),
    unresolvable: [
      { machineClass: withSpec({ template: { name: "no-such" } }), absentName: "no-such", code: "InvalidArgument" },
      { machineClass: withSpec({ template: { id: 9123 } }), absentName: "9123", code: "InvalidArgument" },
      { machineClass: withSpec({ nodes: ["pve9"] }), absentName: "pve9", code: "InvalidArgument" },
      // To a login with the least privileges, a storage that does not exist looks like one that it may not see.
      { machineClass: withSpec({ clone: { storage: "tank" } }), absentName: "tank", code: "PermissionDenied" },
    ],
    wrongCredentials: { ...machineClass, secret: { ...secret, password: "not-the-password" } },
    expireLogins: async () => access.tickets.clear(),
    async stall() {
      cluster().durations.copy = Number.POSITIVE_INFINITY;
    },
    async plantStranger(name) {
      const vmid = freeVmid(cluster());
      const { volid } = cluster().addVolume("pve2", `ceph:vm-${vmid}-disk-0`, GIB);
      cluster().addGuest({
        vmid,
        node: "pve2",
        pool: "k8s",
        startedAt: clock.now(),
        config: { name, scsi0: `${volid},size=1G` },
      });
      cluster().sample();
    },
    async plantDuplicate(server) {
      const original = guestOf(server);
      const vmid = freeVmid(cluster());
      const renumber = (text: string) => text.replace(new RegExp(`\\b${original.vmid}\\b`, "g"), `${vmid}`);
      for (const { volid } of drivesIn(original.config)) {
        const { bytes, data } = cluster().volume(original.node, volid) as Volume;
        cluster().addVolume(original.node, renumber(volid), bytes, { data });
      }
      cluster().addGuest({ ...original, vmid, config: JSON.parse(renumber(JSON.stringify(original.config))) });
    },
    async plantCopy(server, name) {
      const original = guestOf(server);
      const vmid = freeVmid(cluster());
      const { volid } = cluster().addVolume(original.node, `ceph:vm-${vmid}-disk-0`, GIB);
      cluster().addGuest({ ...original, vmid, config: { ...original.config, name, scsi0: `${volid},size=1G` } });
    },
    async rename(server, name) {
      guestOf(server).config.name = name;
    },
    attachPersistentVolume: async (server) => attach(guestOf(server), `vm-9999-pvc-${guestOf(server).serial}`),
    attachForeignDisk: async (server) => attach(guestOf(server), `vm-${guestOf(server).vmid}-disk-1`),
  };
}

/** A clone has no name until its first disk is copied, and none at the end of its destruction. */
function nameOf({ config, clonedAs }: Guest) {
  return config.name ?? clonedAs ?? "";
}

function addressesOnIso(cluster: Cluster, { node, config }: Guest): string[] {
  const image = drivesIn(config).flatMap(({ volid }) => cluster.volume(node, volid)?.data ?? [])[0];
  return [...(image?.toString("latin1") ?? "").matchAll(/"address":"([^"]+)"/g)].map(([, address]) => address);
}

function isFinished({ startedAt, config }: Guest) {
  return startedAt !== undefined && drivesIn(config).some(({ volid }) => volid.endsWith(".iso"));
}

function idOf({ serial }: Guest) {
  return `vm-${serial}`;
}

function freeVmid(cluster: Cluster) {
  return 1_000_000 + cluster.nextSerial();
}
