/** Runs the driver's conformance suite on the provider. The harness reads the cloud directly, never through it. */
import { type CloudObject, describeConformance, type Harness, type HarnessOptions } from "mcm-driver/conformance";
import { type Server, TOKEN, ToyCloud } from "../cloud/cloud.js";
import provider from "../src/provider.js";

describeConformance({
  name: "ToyCloud",
  provider,
  kind: "embedded",
  lacks: {
    logins: "each request carries a fixed token",
    expireLogins: "each request carries a fixed token",
    sharedPolls: "the example polls each server on its own, to stay short",
    sharedLists: "the example reads anew for each class, to stay short",
    failedServers: "a full cloud rejects the request, and makes no server",
    otherPlace: "the cloud has no projects or regions",
    attachForeignDisk: "the cloud never deletes a disk with its server",
  },
  parts: ["server", "disk"],
  keptInShortage: ["disk"],
  shortageReason: /all hosts are full/,
  shortages: [
    {
      title: "disks",
      cause: ({ cloud }) => Object.assign(cloud, { diskQuota: 0 }),
      reason: /no more disks/,
      resource: "volumes",
      scope: /^the account$/,
      kept: [],
    },
  ],
  classify: ({ method }) => (method === "GET" ? "read" : "write"),
  refusal: (_request, message, requestID) => ({
    status: 400,
    headers: { "content-type": "application/json", "x-request-id": requestID },
    body: JSON.stringify({ error: { code: "bad_request", message } }),
  }),
  start,
});

async function start({ clock, expose }: HarnessOptions): Promise<Harness & { cloud: ToyCloud }> {
  const cloud = new ToyCloud(clock.now);
  const listener = await cloud.listen(0);
  const providerSpec = { cluster: "ours", image: "debian-12", diskGiB: 20 };
  const secret = {
    url: await expose(listener.url),
    token: TOKEN,
    userData: "#!/bin/sh\njoin --token=abcdef.0123456789",
  };
  const machineClass = { provider: "ToyCloud", providerSpec, secret, zone: "a" };

  const serverOf = ({ id }: CloudObject): Server => cloud.servers.get(id) as Server;
  async function plant(name: string, tags: Record<string, string>): Promise<void> {
    const disk = cloud.addDisk({ name, tags, image: "debian-12", sizeGiB: 20 });
    cloud.addServer({ name, tags, diskId: disk.id }).readyAt = clock.now();
  }

  return {
    cloud,
    machineClass,
    invalidSpec: { ...providerSpec, diskGiB: "large" },
    confidential: [TOKEN],
    otherCluster: { ...machineClass, namespace: "other", providerSpec: { ...providerSpec, cluster: "theirs" } },
    wrongCredentials: { ...machineClass, secret: { ...secret, token: "a-token-that-is-unknown" } },
    unresolvable: [
      {
        machineClass: { ...machineClass, providerSpec: { ...providerSpec, image: "debian-99" } },
        absentName: "debian-99",
        code: "InvalidArgument",
      },
    ],
    resources: async () => [
      ...[...cloud.servers.values()].map((server) => ({
        kind: "server",
        id: server.id,
        machine: server.name,
        providerID: `toycloud:///${server.id}`,
        finished: cloud.stateOf(server) === "running",
        state: structuredClone(server),
      })),
      ...[...cloud.disks.values()].map((disk) => ({
        kind: "disk",
        id: disk.id,
        machine: disk.name,
        state: structuredClone(disk),
      })),
    ],
    setCapacity: async (state) => void Object.assign(cloud, { full: state === "full" }),
    stall: async () => void Object.assign(cloud, { buildMs: Number.MAX_SAFE_INTEGER }),
    removeServer: async ({ id }) => cloud.removeServer(id),
    rename: async (server, name) => void Object.assign(serverOf(server), { name }),
    plantStranger: (name) => plant(name, {}),
    plantDuplicate: (server) => plant(server.machine, serverOf(server).tags),
    plantCopy: (server, name) => plant(name, serverOf(server).tags),
    async attachPersistentVolume({ id }: CloudObject): Promise<string> {
      const disk = cloud.addDisk({ name: "pvc-data", tags: {}, image: "", sizeGiB: 1 });
      return Object.assign(disk, { serverId: id, used: true }).id;
    },
    close: async () => listener.close(),
  };
}
