/** Boots a simulated VM for real. Its hardware comes from its config, so the guest gets what the driver asked for. */
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Drive, drivesIn, NIC_KEY, option } from "../../src/simulators/proxmox/guests.js";
import { type Cluster, type Guest, memoryOf } from "../../src/simulators/proxmox/model.js";
import { type Running, run, start } from "../e2e/support/processes.js";

/** Each bridge is a network inside qemu, which leases this one address by DHCP. */
export const LEASES: Record<string, string> = { vmbr0: "10.0.2.15", vmbr1: "10.0.3.15" };

export interface Host {
  /** The folder that `test/lab/guest status` prints. It stands for the template's disk. */
  image: string;
  /** For the VM's drives. */
  folder: string;
  /** The guest's only way out: what it sends to `from` on vmbr0 arrives at `to`. Both are IP:PORT. */
  forward: { from: string; to: string };
}

/** The process's log is the serial console. */
export async function boot(cluster: Cluster, vm: Guest, host: Host): Promise<Running> {
  const { cores = "1", sockets = "1", serial0, smbios1 } = vm.config;
  if (serial0 !== "socket") throw new Error(`VM ${vm.vmid} has no serial port`);
  const drives = await Promise.all(drivesIn(vm.config).map((drive) => attach(cluster, vm, drive, host)));
  const nics = Object.entries(vm.config).filter(([key]) => NIC_KEY.test(key));
  return start("qemu-system-x86_64", [
    // /dev/kvm can exist and not work.
    ...["-accel", "tcg", "-cpu", "qemu64", "-nodefaults", "-display", "none", "-no-reboot"],
    ...["-smp", `cores=${cores},sockets=${sockets}`, "-m", `${memoryOf(vm)}B`, "-device", "virtio-rng-pci"],
    ...["-smbios", smbiosOf(smbios1), "-serial", "stdio"],
    ...["-kernel", join(host.image, "vmlinuz"), "-initrd", join(host.image, "initrd.img")],
    ...["-append", "root=LABEL=root rw console=ttyS0 quiet"],
    ...drives.flat(),
    ...nics.flatMap(([key, value]) => plug(key, value, host)),
  ]);
}

/** As Proxmox's virtio-scsi-single does it: a controller for each drive. */
async function attach(cluster: Cluster, vm: Guest, { key, volid, kind }: Drive, host: Host): Promise<string[]> {
  const volume = cluster.volume(vm.node, volid);
  const [, lun] = /^scsi(\d+)$/.exec(key) ?? [];
  if (!volume || !lun || kind === "cloudinit") throw new Error(`cannot attach ${key}: ${vm.config[key]}`);
  const file = join(host.folder, `${vm.serial}-${key}`);
  const isRoot = option(vm.config.boot, "order")?.split(";")[0] === key;
  const backing = isRoot ? ["-F", "raw", "-b", join(host.image, "disk.img")] : [];
  if (kind === "cdrom") await writeFile(file, volume.data ?? "");
  else await run("qemu-img", ["create", "-f", "qcow2", ...backing, file, `${volume.bytes}`]);
  const [device, format] = kind === "cdrom" ? ["scsi-cd", "raw,readonly=on"] : ["scsi-hd", "qcow2,cache=unsafe"];
  return [
    ...["-device", `virtio-scsi-pci,id=bus-${key}`],
    ...["-drive", `if=none,id=${key},file=${file},format=${format}`],
    ...["-device", `${device},bus=bus-${key}.0,scsi-id=0,lun=${lun},drive=${key}`],
  ];
}

function plug(key: string, nic: string, { forward }: Host): string[] {
  const [bridge, mac] = [option(nic, "bridge") ?? "", option(nic, "virtio")];
  const lease = LEASES[bridge];
  if (!lease || !mac) throw new Error(`cannot plug in ${key}: ${nic}`);
  // `restrict` keeps the guest from this machine's sockets and networks.
  const network = ["user", `id=${key}`, "restrict=on", "ipv6=off", `net=${lease}/24`, `dhcpstart=${lease}`];
  if (bridge === "vmbr0") network.push(`guestfwd=tcp:${forward.from}-cmd:socat - TCP:${forward.to}`);
  return ["-netdev", network.join(","), "-device", `virtio-net-pci,netdev=${key},mac=${mac},romfile=`];
}

function smbiosOf(smbios1: string | undefined): string {
  const texts = ["serial", "sku"].map((key) => {
    const value = option(smbios1, key) ?? "";
    return `${key}=${option(smbios1, "base64") ? atob(value) : value}`;
  });
  return ["type=1", `uuid=${option(smbios1, "uuid")}`, ...texts].join(",");
}
