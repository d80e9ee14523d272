/** A small cluster, and a class that works on it. */
import { GIB, MIB } from "../../support/units.js";
import { capacityOf, SAMPLE_USER_DATA } from "../shared/sample.js";
import type { SampleClass } from "../shared/simulator.js";
import type { Access } from "./access.js";
import { newMac } from "./guests.js";
import type { Cluster, Config, Guest } from "./model.js";

export const HOST_BYTES = 2 * GIB;

const VM_CONFIG = ["CPU", "Memory", "Disk", "CDROM", "Cloudinit", "Network", "Options", "HWType"];

export function populate(cluster: Cluster, access: Access): void {
  cluster.nodes = ["pve1", "pve2", "pve3"].map((name) => ({
    name,
    online: true,
    cpus: 32,
    memoryBytes: 256 * GIB,
    hostBytes: HOST_BYTES,
    bridges: ["vmbr0", "vmbr1"],
  }));
  cluster.storages = [
    { id: "ceph", type: "rbd", shared: true, content: ["images"], totalBytes: 20_000 * GIB },
    { id: "local-lvm", type: "lvmthin", shared: false, content: ["images", "rootdir"], totalBytes: 2000 * GIB },
    { id: "mcm-iso", type: "dir", shared: false, content: ["iso"], totalBytes: 100 * GIB },
  ];
  cluster.pools = ["k8s"];
  addTemplate(cluster, { vmid: 9000, node: "pve1", storage: "ceph" });
  // The fewest privileges that work, as docs/proxmox-guide.md grants them.
  access.acl = {
    "/vms": ["VM.Audit"],
    "/nodes": ["Sys.Audit"],
    "/vms/9000": ["VM.Audit", "VM.Clone"],
    "/pool/k8s": [
      "Pool.Audit",
      "VM.Allocate",
      "VM.PowerMgmt",
      "VM.Migrate",
      "VM.GuestAgent.Audit",
      ...VM_CONFIG.map((part) => `VM.Config.${part}`),
    ],
    "/storage/ceph": ["Datastore.Audit", "Datastore.AllocateSpace"],
    "/storage/mcm-iso": ["Datastore.Audit", "Datastore.AllocateTemplate", "Datastore.Allocate"],
    "/sdn/zones/localnetwork/vmbr0": ["SDN.Use"],
  };
  cluster.sample();
}

/** A template as the usual cloud-image recipe leaves it, with a cloud-init drive. */
export function addTemplate(
  cluster: Cluster,
  where: { vmid: number; node: string; storage: string },
  more: Config = {},
): Guest {
  const { vmid, node, storage } = where;
  const disk = cluster.addVolume(node, `${storage}:base-${vmid}-disk-0`, 4 * GIB);
  const cloudInit = cluster.addVolume(node, `${storage}:vm-${vmid}-cloudinit`, 4 * MIB);
  const config = {
    name: "gardenlinux",
    template: "1",
    tags: "gardenlinux;stable",
    agent: "1",
    cores: "1",
    memory: "2048",
    boot: "order=scsi0",
    serial0: "socket",
    scsihw: "virtio-scsi-single",
    scsi0: `${disk.volid},discard=on,size=4G`,
    ide2: `${cloudInit.volid},media=cdrom`,
    net0: `virtio=${newMac(cluster)},bridge=vmbr0`,
    ...more,
  };
  return cluster.addGuest({ vmid, node, config });
}

export function sampleClass(url: string, { tokenID, tokenSecret }: Access): SampleClass {
  return {
    provider: "Proxmox",
    zone: "pve",
    nodeTemplate: { capacity: capacityOf(2, 4096), instanceType: "2VCPU-4GB", region: "r1" },
    providerSpec: {
      region: "r1",
      template: { name: "gardenlinux" },
      cores: 2,
      memoryMiB: 4096,
      rootDisk: { sizeGiB: 20 },
      networks: [{ bridge: "vmbr0", vlan: 10 }],
      isoStorage: "mcm-iso",
      pool: "k8s",
      tags: { "kubernetes.io-cluster-shoot--demo--pve": "1", "kubernetes.io-role-node": "1" },
    },
    secret: { url, tokenID, tokenSecret, userData: SAMPLE_USER_DATA },
  };
}
