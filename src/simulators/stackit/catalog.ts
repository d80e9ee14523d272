/** What the simulated project has from the start. */
export const PROJECT_ID = "5c1f0a52-7d1e-4c0b-9a3e-2b6f8d4e7a10";
/** A second project, in which the service account has the same rights. */
export const OTHER_PROJECT_ID = "0e6b2d71-3f8a-4c59-b7d2-9a1c5e4f8b36";
export const REGION = "eu01";
export const ZONES = ["eu01-1", "eu01-2", "eu01-3", "eu01-m"];

export const MACHINE_TYPES = [
  { name: "c2i.2", vcpus: 2, ram: 4096, disk: 1 },
  { name: "g2i.4", vcpus: 4, ram: 16_384, disk: 1 },
];
export const PERFORMANCE_CLASSES = [{ name: "storage_premium_perf1" }, { name: "storage_premium_perf4" }];

export const IMAGE = {
  id: "9b7e3c44-1a2d-4f6b-8c5e-0d9a7b3f6e21",
  name: "gardenlinux",
  diskFormat: "qcow2",
  minDiskSize: 10,
  status: "AVAILABLE",
};
export const NETWORK = { id: "2e8d6b19-4c3a-47f5-b1d0-6a5c9e8f7d32", name: "nodes", status: "CREATED" };
export const SECURITY_GROUP = { id: "7a4c2f80-9e5b-4d13-a6f7-3c8b1d0e5f43", name: "nodes" };
export const AFFINITY_GROUP = {
  id: "c3d9e5a7-6f20-4b8e-9d41-8e7f2a6b0c54",
  name: "spread",
  policy: "soft-anti-affinity",
};
export const KEYPAIR = {
  name: "operator",
  publicKey: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA",
};
