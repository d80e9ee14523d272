/** Starting, stopping and destroying a VM, and reading its status and network interfaces. */
import { checkLock, checkQuorum, drivesIn, holding, loadGuest, NIC_KEY, option } from "./guests.js";
import { chooseDevices } from "./mappings.js";
import { type Cluster, type Guest, memoryOf, type Node } from "./model.js";
import { loadVolume } from "./storage.js";
import { awaitUsers, fork, type Work } from "./tasks.js";
import { boolean, type Call, Failure, read } from "./wire.js";

const NO_MEMORY = "kvm: cannot set up guest memory 'pc.ram': Cannot allocate memory";

/** Proxmox responds with 200 even if the VM is missing or locked. Only the task then fails. */
export function start(call: Call): string {
  const { cluster, vmid } = call;
  function* work(log: string[]): Work {
    checkQuorum(cluster);
    const guest = loadGuest(call);
    const node = cluster.node(guest.node) as Node;
    const { config } = guest;
    checkLock(guest);
    if (guest.startedAt !== undefined) throw new Failure(`VM ${vmid} already running`);
    for (const { volid, storage } of drivesIn(config)) if (storage) loadVolume(cluster, node.name, volid);
    if (Number(config.cores ?? 1) * Number(config.sockets ?? 1) > node.cpus)
      throw new Failure(`MAX ${node.cpus} vcpus allowed per VM on this node`);
    yield cluster.durations.start;
    const devices = chooseDevices(cluster, guest);
    const error = qemuError(cluster, node, guest);
    if (error) {
      log.push(error);
      throw new Failure("start failed: QEMU exited with code 1");
    }
    Object.assign(guest, { devices, startedAt: cluster.timeline.now() });
    for (const { volid } of drivesIn(config)) Object.assign(cluster.volume(node.name, volid) ?? {}, { booted: true });
  }
  return power(call, "start", work);
}

export function stop(call: Call): string {
  const { cluster } = call;
  return power(call, "stop", function* (): Work {
    const guest = loadGuest(call);
    if (guest.startedAt === undefined) return;
    checkLock(guest);
    yield cluster.durations.stop;
    guest.startedAt = undefined;
  });
}

export function destroy(call: Call): string {
  const { cluster, node, vmid } = call;
  const { purge, "destroy-unreferenced-disks": unreferenced } = read(call, {
    purge: boolean.optional(),
    "destroy-unreferenced-disks": boolean.optional(),
  });
  call.require(`/vms/${vmid}`, "VM.Allocate");
  const check = (): Guest => {
    const guest = loadGuest(call);
    if (guest.config.protection === "1") throw new Failure(`can't remove VM ${vmid} - protection mode enabled`);
    if (guest.ha && !purge)
      throw new Failure(`unable to remove VM ${vmid} - used in HA resources and purge parameter not set.`);
    if (guest.startedAt !== undefined) throw new Failure(`VM ${vmid} is running - destroy failed`);
    return guest;
  };
  function* work(log: string[]): Work {
    const guest = check();
    checkQuorum(cluster);
    checkLock(guest);
    yield cluster.durations.short;
    for (const volid of freeDisks(cluster, guest))
      log.push(`WARN: Could not remove disk '${volid}', check manually: it is busy`);
    for (const { volid } of unreferenced ? cluster.volumes : [])
      if (volid.includes(`:vm-${vmid}-`)) cluster.removeVolume(node, volid);
    guest.config = { lock: "destroyed" };
    yield cluster.durations.short;
    yield* awaitUsers(cluster, `access permissions cleanup for VM ${vmid} failed`);
    cluster.guests.delete(vmid);
  }
  check();
  return fork(call, "qmdestroy", vmid, (log) => holding(call, vmid, work(log)));
}

/** A volume belongs to the VMID in its name, whichever VM it is attached to. Returns those that it could not free. */
export function freeDisks(cluster: Cluster, { node, vmid, config }: Guest): string[] {
  const owned = drivesIn(config).flatMap(({ volid }) => (volid.includes(`:vm-${vmid}-`) ? volid : []));
  const busy = owned.filter((volid) => cluster.volume(node, volid)?.busy);
  for (const volid of owned) if (!busy.includes(volid)) cluster.removeVolume(node, volid);
  return busy;
}

export function currentStatus(call: Call): object {
  read(call, {});
  call.require(`/vms/${call.vmid}`, "VM.Audit");
  const guest = loadGuest(call);
  const { vmid, config, startedAt, ha } = guest;
  const status = startedAt === undefined ? "stopped" : "running";
  return {
    vmid,
    status,
    name: config.name ?? `VM ${vmid}`,
    lock: config.lock,
    maxmem: memoryOf(guest),
    ha: { managed: Number(ha ?? 0) },
  };
}

export function guestInterfaces(call: Call): object {
  const { cluster, vmid } = call;
  read(call, {});
  call.require(`/vms/${vmid}`, Number.parseFloat(cluster.version) >= 9 ? "VM.GuestAgent.Audit" : "VM.Monitor");
  const { config, startedAt, serial } = loadGuest(call);
  if (!/^(enabled=)?1/.test(config.agent ?? "")) throw new Failure("No QEMU guest agent configured");
  if (startedAt === undefined) throw new Failure(`VM ${vmid} is not running`);
  if (cluster.clock.now() < startedAt + cluster.durations.boot) throw new Failure("QEMU guest agent is not running");

  const nic = (name: string, mac: string, ...addresses: string[]): object => ({
    name,
    "hardware-address": mac.toLowerCase(),
    "ip-addresses": addresses.map((address) => {
      const isV6 = address.includes(":");
      return { "ip-address": address, "ip-address-type": isV6 ? "ipv6" : "ipv4", prefix: isV6 ? 64 : 16 };
    }),
  });
  const macs = Object.entries(config).flatMap(([key, value]) => (NIC_KEY.test(key) && value.split(/[=,]/)[1]) || []);
  const own = macs.map((mac, index) =>
    nic(`eth${index}`, mac, `10.${index}.${(serial >> 8) % 256}.${serial % 256}`, "fe80::be24:11ff:fe00:1"),
  );
  return {
    result: [
      nic("lo", "00:00:00:00:00:00", "127.0.0.1", "::1"),
      ...own,
      nic("cni0", "6a:1f:00:00:00:01", "100.96.0.1"),
    ],
  };
}

function power(call: Call, action: string, work: (log: string[]) => Work): string {
  const { cluster, vmid } = call;
  read(call, {});
  call.require(`/vms/${vmid}`, "VM.PowerMgmt");
  const run = (): string => fork(call, `qm${action}`, vmid, (log) => holding(call, vmid, work(log)));
  if (!cluster.guests.get(vmid)?.ha) return run();
  // For a VM under HA, this task only files a request, which the HA manager carries out later.
  return fork(call, `ha${action}`, vmid, function* (): Work {
    yield cluster.durations.short;
    cluster.timeline.after(cluster.durations.ha, run);
  });
}

function qemuError(cluster: Cluster, node: Node, guest: Guest): string | undefined {
  const bridges = Object.entries(guest.config).flatMap(
    ([key, value]) => (NIC_KEY.test(key) && option(value, "bridge")) || [],
  );
  const missing = bridges.find((bridge) => !node.bridges.includes(bridge));
  if (missing) return `bridge '${missing}' does not exist`;
  const limit = node.memoryBytes + (node.overcommitBytes ?? 0);
  return cluster.usedMemory(node) + memoryOf(guest) > limit ? NO_MEMORY : node.startError;
}
