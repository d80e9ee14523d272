/** One harness for any OpenStack: the embedded simulator here, and the real lab in test/openstack. */
import { randomBytes } from "node:crypto";
import type { Backend, CloudObject, Harness, HarnessOptions, TestClass } from "../../src/conformance/harness.js";
import openstack from "../../src/providers/openstack/module.js";
import { type OpenStackSimulator, startOpenStackSimulator } from "../../src/simulators/openstack/simulator.js";
import type { Clock } from "../../src/support/clock.js";
import { type Inventory, OpenStackApi } from "../lab/openstack-api.js";
import { type CloudNames, classFor, marksOf, POD_CIDRS, plantMachine, withSpec } from "./openstack-machines.js";
import { diskOf, openstackMischief } from "./openstack-mischief.js";
import { openstackShortages } from "./openstack-shortages.js";
import { simulatedInventory, toResources } from "./openstack-state.js";

export interface OpenStackCloud extends Pick<Harness, "setCapacity" | "mischief" | "expireLogins" | "stall"> {
  simulator?: OpenStackSimulator;
  knobs: OpenStackHarness["knobs"];
  env: CloudNames;
  api: OpenStackApi;
  /** Where machines are made in the admin's project too. */
  adminApi?: OpenStackApi;
  /** What exists under these names, at least. */
  inventory(names: string[]): Promise<Inventory>;
  close(names: string[]): Promise<void>;
}

export interface OpenStackHarness extends Harness {
  /** The ownership marks of `machineClass`. */
  marks: Record<string, string>;
  knobs: Pick<OpenStackSimulator, "quota" | "fail" | "hosts">;
}

export const openstackFacts: Omit<Backend, "name" | "kind" | "lacks" | "start"> = {
  provider: openstack,
  parts: ["server", "port", "volume"],
  keptInShortage: ["port", "volume"],
  shortageReason: /No valid host was found/,
  shortages: openstackShortages,
  classify: ({ method, url }) =>
    url.pathname.endsWith("/auth/tokens") ? "login" : method === "GET" ? "read" : "write",
  refusal: ({ url }, message, requestID) => ({
    status: 400,
    headers: { "content-type": "application/json", "x-openstack-request-id": requestID },
    body: JSON.stringify(
      url.pathname.includes("/v2.0/")
        ? { NeutronError: { type: "HTTPBadRequest", message, detail: "" } }
        : { badRequest: { code: 400, message } },
    ),
  }),
};

export const openstackBackend: Backend = {
  ...openstackFacts,
  name: "the OpenStack simulator",
  kind: "embedded",
  lacks: {},
  start: async (options) => startOpenStackHarness(await simulatedCloud(options.clock), options),
};

async function simulatedCloud(clock: Clock): Promise<OpenStackCloud> {
  const simulator = await startOpenStackSimulator({ clock });
  const { admin } = simulator.env;
  const adminApi = new OpenStackApi(
    { ...simulator.env, user: admin, project: { name: admin.project } },
    clock,
    simulator.fetch,
  );
  return {
    simulator,
    knobs: simulator,
    adminApi,
    mischief: openstackMischief(simulator, adminApi),
    env: simulator.env,
    api: new OpenStackApi(simulator.env, clock, simulator.fetch),
    inventory: async () => simulatedInventory(simulator.state()),
    setCapacity: async (state) => simulator.capacity(state),
    expireLogins: async () => simulator.revokeTokens(),
    stall: async () => simulator.delay("spawn", 1e6),
    close: () => simulator.close(),
  };
}

export async function startOpenStackHarness(
  cloud: OpenStackCloud,
  { expose }: HarnessOptions,
): Promise<OpenStackHarness> {
  const { env, api } = cloud;
  await Promise.all(Object.values(env.endpoints).map(expose));
  const cluster = `shoot--test--${randomBytes(4).toString("hex")}`;
  const exposed = { ...env, authURL: await expose(env.authURL) };
  const good = classFor(exposed, cluster);
  const marks = marksOf(cluster);
  const names = new Set<string>();
  const persistentVolumes = new Map<string, string>();

  function unresolvable(absentName: string, change: object, code: "InvalidArgument" | "ResourceExhausted") {
    return { machineClass: { ...withSpec(good, change), name: absentName }, absentName, code };
  }

  async function attach(server: CloudObject, metadata: object, options = {}) {
    const name = `pv-${server.id}`;
    names.add(name);
    const { id } = await api.create("volumes", { name, size: 1, metadata });
    persistentVolumes.set(id, server.machine);
    await (cloud.adminApi ?? api).call("compute", "POST", `/servers/${server.id}/os-volume_attachments`, {
      volumeAttachment: { volumeId: id, ...options },
    });
    await api.reach("volumes", id, "in-use");
    return id;
  }

  return {
    machineClass: good,
    marks,
    knobs: cloud.knobs,
    invalidSpec: withSpec(good, { flavorName: undefined, rootDiskSize: -1, unheardOf: true }).providerSpec,
    confidential: [env.user.password, env.admin.password, "wrong-password"],
    otherCluster: classFor(exposed, `${cluster}-2`),
    otherPlace: {
      ...good,
      secret: { ...good.secret, tenantName: env.admin.project, username: env.admin.name, password: env.admin.password },
    },
    wrongCredentials: { ...good, secret: { ...good.secret, password: "wrong-password" } } satisfies TestClass,
    unresolvable: [
      unresolvable("no-such-flavor", { flavorName: "no-such-flavor" }, "ResourceExhausted"),
      unresolvable("no-such-image", { imageName: "no-such-image" }, "InvalidArgument"),
      unresolvable("no-such-group", { securityGroups: ["no-such-group"] }, "InvalidArgument"),
    ],
    simulator: cloud.simulator,
    mischief: cloud.mischief,
    setCapacity: cloud.setCapacity,
    expireLogins: cloud.expireLogins,
    stall: cloud.stall,
    admit: async ({ name }) => void names.add(name),
    close: () => cloud.close([...names]),

    async resources() {
      const resources = toResources(await cloud.inventory([...names]), env.region, POD_CIDRS);
      return resources.map((resource): CloudObject => {
        const machine = persistentVolumes.get(resource.id);
        if (machine) return { ...resource, kind: "persistent volume", machine };
        return { ...resource, disk: cloud.simulator && diskOf(cloud.simulator, resource.id) };
      });
    },

    removeServer: ({ id }) => (cloud.adminApi ?? api).remove("servers", id),

    async plantStranger(name) {
      names.add(name);
      // Its volume is not attached, so only the missing marks protect it.
      await Promise.all([
        plantMachine(api, env, { name, marks: {}, port: "own", root: "image" }),
        api.create("volumes", { name, size: 1, imageRef: env.image.id, volume_type: env.volumeType.name }),
      ]);
    },

    async plantDuplicate({ machine: name }) {
      await plantMachine(api, env, { name, marks, port: "own", root: "own volume" });
    },

    async plantCopy({ id }, name) {
      names.add(name);
      const { metadata = {} } = (await api.get("servers", id)) ?? {};
      await plantMachine(api, env, { name, marks: metadata, port: "nova's", root: "image" });
    },

    async rename({ id }, name) {
      names.add(name);
      await api.call("compute", "PUT", `/servers/${id}`, { server: { name } });
    },

    attachPersistentVolume: (server) => attach(server, { "cinder.csi.openstack.org/cluster": cluster }),
    attachForeignDisk: (server) => attach(server, {}, { delete_on_termination: true }),
  };
}
