import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import type { Inventory } from "../lab/openstack-api.js";
import { lab } from "./backend.js";
import { runCommand } from "./command.js";
import { EXAMPLES, exampleOnLab } from "./manifests.js";

const { api, env } = lab;
const run = randomBytes(4).toString("hex");
const made = { network: "", group: "" };

const POD_V4 = "100.96.0.0/11";
const usualPort = { network: env.network.id, addresses: 1, pairs: [POD_V4], groups: [env.securityGroup.id] };
const typedVolume = { size: 50, type: env.volumeType.name };

/** What each example must become in the cloud. */
const EXPECTED: Record<string, () => object> = {
  "application-credential": () => ({ ports: [usualPort], volumes: [] }),
  "image-boot": () => ({ ports: [usualPort], volumes: [] }),
  "typed-root-volume": () => ({
    ports: [usualPort],
    volumes: [typedVolume],
    metadata: { "example.com-team": "payments" },
  }),
  "dual-stack": () => ({
    ports: [{ ...usualPort, addresses: 2, pairs: [POD_V4, "2001:db8:0:100::/56"] }],
    volumes: [typedVolume],
  }),
  "server-group": () => ({
    ports: [{ ...usualPort, groups: [env.securityGroup.id, made.group].sort() }],
    volumes: [{ size: 30 }],
    inServerGroup: true,
  }),
  "multi-network": () => ({
    ports: [
      { ...usualPort, addresses: 2 },
      { network: made.network, pairs: [] },
    ],
    volumes: [],
    configDrive: "True",
  }),
};

async function shapeOf({ servers: [server], ports, volumes }: Inventory) {
  const { server_group: group } = await api.call("compute", "GET", `/os-server-groups/${env.serverGroup.id}`);
  return {
    metadata: server?.metadata,
    configDrive: server?.config_drive,
    inServerGroup: group.members.includes(server?.id),
    ports: ports
      .filter(({ device_id }) => device_id === server?.id)
      .sort((a, b) => Number(b.network_id === env.network.id) - Number(a.network_id === env.network.id))
      .map((port) => ({
        network: port.network_id,
        addresses: port.fixed_ips.length,
        pairs: port.allowed_address_pairs.map(({ ip_address }) => ip_address).sort(),
        groups: port.security_groups.toSorted(),
      })),
    volumes: volumes.map(({ size, volume_type }) => ({ size, type: volume_type })),
  };
}

describe("the example classes, through the command", () => {
  const examples = readdirSync(EXAMPLES).flatMap((file) => file.match(/^(.*)\.yaml$/)?.[1] ?? []);

  beforeAll(async () => {
    const { network } = await api.call("network", "POST", "/networks", { network: { name: `storage-${run}` } });
    made.network = network.id;
    const subnet = { network_id: network.id, ip_version: 4, cidr: "10.251.0.0/24" };
    await api.call("network", "POST", "/subnets", { subnet });
    const security_group = { name: `monitoring-${run}` };
    made.group = (await api.call("network", "POST", "/security-groups", { security_group })).security_group.id;
  });

  afterAll(async () => {
    await api.removeAll(() => api.named(examples.map((example) => `${example}-${run}`)));
    await api.call("network", "DELETE", `/networks/${made.network}`);
    await api.call("network", "DELETE", `/security-groups/${made.group}`);
  });

  it("has an expectation for each", () => {
    expect(examples.toSorted()).toEqual(Object.keys(EXPECTED).sort());
  });

  it.concurrent.each(examples)(
    "%s creates, reports, lists and deletes a machine, and leaves nothing",
    async (example) => {
      const name = `${example}-${run}`;
      const manifests = await exampleOnLab(example, `shoot--${run}--${example}`, {
        "name: storage": `name: storage-${run}`,
        "- monitoring": `- monitoring-${run}`,
      });

      const created = await runCommand(["create", name], manifests);
      expect(created, JSON.stringify(created)).toMatchObject({ status: 0 });
      const cloud = await api.named([name]);
      expect(cloud.servers).toMatchObject([{ status: "ACTIVE", key_name: env.keyPair }]);
      expect(await shapeOf(cloud)).toMatchObject(EXPECTED[example]?.() as object);

      const providerID = `openstack:///${env.region}/${cloud.servers[0]?.id}`;
      const ip = cloud.ports.find(({ network_id }) => network_id === env.network.id)?.fixed_ips[0]?.ip_address;
      const addresses = expect.arrayContaining([{ type: "InternalIP", address: ip }]);
      const machine = { name, providerID, nodeName: name, addresses };
      expect(created.objects).toEqual([machine]);
      expect(await runCommand(["status", name], manifests)).toMatchObject({ status: 0, objects: [machine] });
      expect(await runCommand(["list"], manifests)).toMatchObject({ status: 0, objects: [{ name, providerID }] });

      expect(await runCommand(["delete", name, "--provider-id", providerID], manifests)).toMatchObject({ status: 0 });
      expect(await api.named([name])).toEqual({ servers: [], ports: [], volumes: [] });
      // What Nova made has no name, and Cinder deletes it in the background.
      for (const kind of ["ports", "volumes"] as const) {
        for (const { id } of cloud[kind]) await api.gone(kind, id);
      }
    },
  );
});
