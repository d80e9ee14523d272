import { randomUUID } from "node:crypto";
import type { Backend, CloudObject } from "../../src/conformance/harness.js";
import stackit from "../../src/providers/stackit/module.js";
import { OTHER_PROJECT_ID, PROJECT_ID } from "../../src/simulators/stackit/catalog.js";
import type { Cloud, Server } from "../../src/simulators/stackit/model.js";
import { addNic, addVolume, attach, deleteServer, nicsOf } from "../../src/simulators/stackit/servers.js";
import { startStackitSimulator } from "../../src/simulators/stackit/simulator.js";
import { withoutOne } from "./omit.js";

const POD_NETWORK = "100.96.0.0/11";
const ABSENT_ID = "00000000-0000-4000-8000-00000000dead";
const RESOURCE_OF_QUOTA = { vcpu: "cores", ram: "memory", nics: "ports", volumes: "volumes", gigabytes: "storage" };
const RETRIES = "Exceeded maximum number of retries";

export const stackitBackend: Backend = {
  name: "STACKIT simulator",
  provider: stackit,
  kind: "embedded",
  lacks: {
    leftovers: "one request makes server, boot volume and NIC, so only a delete can leave one without the others",
    sharedLists: "its marks hold the class's name, so each class reads its own servers, and nobody else's",
  },
  parts: ["server", "volume", "nic"],
  keptInShortage: [],
  shortageReason: /No valid host was found/,
  shortages: [
    ...Object.entries(RESOURCE_OF_QUOTA).map(([name, resource]) => ({
      title: `the quota ${name}`,
      cause: ({ simulator }) => Object.assign(simulator.cloud().limits, { [name]: 0 }),
      reason: /Quota exceeded/,
      resource,
      scope: new RegExp(`^project ${PROJECT_ID} in eu01$`),
      kept: [],
    })),
    {
      title: "hosts that find out late",
      cause: ({ simulator }) => Object.assign(simulator.cloud(), { builds: { error: RETRIES } }),
      reason: new RegExp(RETRIES),
      resource: "hosts",
      scope: /^zone eu01-/,
      kept: [],
    },
  ],
  classify: ({ method, url }) => (url.pathname === "/token" ? "login" : method === "GET" ? "read" : "write"),
  refusal: (_request, msg, requestID) => ({
    status: 400,
    headers: { "content-type": "application/json", "x-request-id": requestID },
    body: JSON.stringify({ code: 400, msg }),
  }),

  async start({ clock, expose }) {
    const simulator = await startStackitSimulator({ clock });
    const url = await expose(simulator.url);
    const env = { STACKIT_IAAS_ENDPOINT: url, STACKIT_TOKEN_BASEURL: `${url}/token` };
    const machineClass = { ...simulator.sampleClass(), env };
    const { providerSpec, secret } = machineClass;
    const keyFile = secret["serviceaccount.json"] as string;
    const key = JSON.parse(keyFile);
    const unknownKey = JSON.stringify({ ...key, credentials: { ...key.credentials, kid: randomUUID() } });
    const withSpec = (change: object) => ({ ...machineClass, providerSpec: { ...providerSpec, ...change } });
    const serverOf = ({ id }: CloudObject) => simulator.cloud().servers.get(id) as Server;
    const persistent = new Set<string>();

    function attachNew(server: CloudObject, deleteOnTermination: boolean) {
      const { id } = Object.assign(attach(addVolume(simulator.cloud(), server.machine), server), {
        deleteOnTermination,
      });
      persistent.add(id);
      return id;
    }

    return {
      simulator,
      mischief: {
        stop: async (server) => void Object.assign(serverOf(server), { status: "INACTIVE" }),
        setQuota(of, spare) {
          const { limits, nics, volumes } = simulator.cloud();
          if (of === "volumes") limits.volumes = volumes.size + (spare ?? 2000);
          else if (of === "ports") limits.nics = nics.size + (spare ?? 2000);
        },
        omitOne: ({ pathname }, text) =>
          /\/(servers|nics)$/.test(pathname) ? withoutOne(text, "items", ({ id }) => id) : undefined,
      },
      machineClass,
      invalidSpec: { ...providerSpec, machineType: 7 },
      confidential: [keyFile, key.credentials.privateKey.split("\n")[2]],
      otherCluster: { ...machineClass, namespace: "other" },
      otherPlace: { ...machineClass, secret: { ...secret, "project-id": OTHER_PROJECT_ID } },
      wrongCredentials: { ...machineClass, secret: { ...secret, "serviceaccount.json": unknownKey } },
      unresolvable: [
        { machineClass: withSpec({ machineType: "c9i.999" }), absentName: "c9i.999", code: "ResourceExhausted" },
        { machineClass: withSpec({ keypairName: "nobody" }), absentName: "nobody", code: "FailedPrecondition" },
        {
          machineClass: withSpec({ networking: { networkId: ABSENT_ID } }),
          absentName: ABSENT_ID,
          code: "FailedPrecondition",
        },
        {
          machineClass: withSpec({ bootVolume: { size: 50, source: { type: "image", id: ABSENT_ID } } }),
          absentName: ABSENT_ID,
          code: "FailedPrecondition",
        },
      ],
      resources: async () => resourcesOf(simulator.cloud(), persistent),
      setCapacity: async (state) => simulator.setCapacity(state),
      async removeServer(server) {
        deleteServer(simulator.cloud(), serverOf(server));
        while (simulator.cloud().servers.has(server.id)) await clock.sleep(1000);
      },
      expireLogins: async () => simulator.cloud().tokens.clear(),
      async stall() {
        simulator.cloud().builds = "stall";
      },
      plantStranger: async (name) => plant(simulator.cloud(), name, {}),
      plantDuplicate: async (server) => plant(simulator.cloud(), server.machine, serverOf(server).labels),
      plantCopy: async (server, name) => plant(simulator.cloud(), name, serverOf(server).labels),
      async rename(server, name) {
        serverOf(server).name = name;
      },
      attachPersistentVolume: async (server) => attachNew(server, false),
      attachForeignDisk: async (server) => attachNew(server, true),
      close: () => simulator.close(),
    };
  },
};

function plant(cloud: Cloud, name: string, labels: Record<string, string>) {
  const id = randomUUID();
  const nic = Object.assign(addNic(cloud), { device: id, allowedAddresses: [POD_NETWORK] });
  cloud.builtInNics.add(nic.id);
  cloud.servers.set(id, {
    id,
    projectId: PROJECT_ID,
    name,
    labels: { ...labels },
    machineType: "c2i.2",
    availabilityZone: "eu01-1",
    status: "ACTIVE",
    createdAt: new Date(cloud.timeline.now()).toISOString(),
    bootVolume: { id: attach(addVolume(cloud, name), { id }).id, deleteOnTermination: true },
  });
}

function resourcesOf(cloud: Cloud, persistent: Set<string>): CloudObject[] {
  const servers = [...cloud.servers.values()].map((server) => ({
    kind: "server",
    id: server.id,
    machine: server.name,
    providerID: `stackit://${server.projectId}/${server.id}`,
    finished:
      server.status === "ACTIVE" && nicsOf(cloud, server).some((nic) => nic.allowedAddresses?.includes(POD_NETWORK)),
    state: { status: server.status, labels: { ...server.labels } },
  }));
  // Nothing leads a driver to the boot volume of a server that somebody else has deleted.
  const volumes = [...cloud.volumes.values()]
    .filter(({ status, labels }) => status !== "DELETING" || labels["mcm-driver.doomed"])
    .map(({ id, name, status, serverId, labels }) => ({
      kind: persistent.has(id) ? "persistent volume" : "volume",
      id,
      machine: name,
      usedBy: serverId,
      disk: persistent.has(id)
        ? undefined
        : { booted: Boolean(cloud.servers.get(serverId)?.launchedAt), heldBy: serverId },
      state: { status, serverId, labels: { ...labels } },
    }));
  const nics = [...cloud.nics.values()].map(({ id, device, allowedAddresses = [] }) => ({
    kind: "nic",
    id,
    machine: cloud.servers.get(device ?? "")?.name ?? "",
    usedBy: device,
    state: { device, allowedAddresses: [...allowedAddresses] },
  }));
  return [...servers, ...volumes, ...nics];
}
