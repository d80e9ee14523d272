import { randomUUID } from "node:crypto";
import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import {
  CLUSTER,
  CREATE_SERVER,
  failureOf,
  MARKS,
  NOTHING,
  ONE_OF_EACH,
  type Rig,
  ROLE,
  startRig,
} from "../../../test/support/openstack-rig.js";
import { requestFor } from "../../conformance/requests.js";
import { MINUTE } from "../../support/clock.js";

const PODS = "100.96.0.0/11";
const pairsOf = ({ allowed_address_pairs }) => allowed_address_pairs.map(({ ip_address }) => ip_address);
const serverSent = (rig: Rig) => rig.sent(CREATE_SERVER).at(-1).json.server;

function addNetwork({ cloud }: Rig, name: string) {
  const { networks, subnets } = cloud.state();
  const id = randomUUID();
  networks.push({ id, name, port_security_enabled: true });
  subnets.push({ ...subnets[0], id: randomUUID(), network_id: id, cidr: "10.1.0.0/24", taken: new Set() });
  return id;
}

it("sends the server that upstream would, and answers with upstream's provider ID", async () => {
  const rig = await startRig();
  const { env } = rig;
  const pool = rig.pool({ spec: { useConfigDrive: true, serverGroupID: env.serverGroup.id } });
  const created = await pool.create("m");
  const [[server], [port], [volume]] = [rig.servers(), rig.ports(), rig.volumes()];
  const [{ json, headers }] = rig.sent(CREATE_SERVER);

  expect(headers).not.toHaveProperty("openstack-api-version");
  expect(json).toEqual({
    server: {
      name: "m",
      flavorRef: env.flavor.id,
      imageRef: env.image.id,
      key_name: "lab-key",
      availability_zone: "zone-a",
      metadata: {
        ...MARKS,
        "worker.gardener.cloud-pool": "worker",
        "mcm-driver.namespace": "default",
        "mcm-driver.machine": "m",
      },
      security_groups: [{ name: "lab-sg" }],
      networks: [{ port: port.id }],
      user_data: btoa(pool.machineClass.secret.userData),
      config_drive: true,
      block_device_mapping_v2: [
        {
          boot_index: 0,
          source_type: "volume",
          destination_type: "volume",
          uuid: volume.id,
          volume_size: 50,
          delete_on_termination: false,
        },
      ],
    },
    "os:scheduler_hints": { group: env.serverGroup.id },
  });
  expect(port).toMatchObject({ name: "m", tags: [CLUSTER, ROLE], security_groups: [env.securityGroup.id] });
  expect(volume).toMatchObject({ name: "m", size: 50, type: "lab-ssd", zone: "zone-a", metadata: server.metadata });
  expect(created).toMatchObject({
    providerId: `openstack:///RegionOne/${server.id}`,
    nodeName: "m",
    addresses: [{ type: "InternalIP", address: port.fixed_ips[0].ip_address }],
  });
});

describe("the root disk", () => {
  it.each([
    ["is the image without a size", { rootDiskSize: undefined, rootDiskType: undefined }, []],
    ["is the image with a type alone", { rootDiskSize: 0 }, []],
    ["is Nova's volume with a size alone", { rootDiskType: null }, [{ name: "", size: 50, type: "__DEFAULT__" }]],
    ["is the driver's volume with size and type", {}, [{ name: "m", size: 50, type: "lab-ssd" }]],
  ])("%s, and goes with the machine", async (_, spec, volumes) => {
    const rig = await startRig();
    const pool = rig.pool({ spec });
    const { providerId } = await pool.create("m");
    expect(rig.volumes()).toMatchObject(volumes);
    await pool.delete("m", providerId);
    expect(rig.cloud.inventory()).toEqual(NOTHING);
  });

  it("comes from imageID when imageName is set too", async () => {
    const rig = await startRig();
    await rig.pool({ spec: { imageID: rig.env.image.id, imageName: "absent" } }).create("m");
    expect(rig.volumes()[0].image.id).toBe(rig.env.image.id);
  });

  it("comes from an image that was uploaded again under a remembered name", async () => {
    const rig = await startRig();
    await rig.pool().create("first");
    const id = randomUUID();
    rig.cloud.state().images = [{ ...rig.cloud.state().images[0], id }];
    await rig.pool().create("second");
    expect(rig.volumes()[1].image.id).toBe(id);
    expect(rig.ports()).toHaveLength(2);
  });
});

describe("the tag mcm-driver.root-disk: with-server", () => {
  const tags = { "mcm-driver.root-disk": "with-server" };

  it("makes no volume in a shortage, and a typed one that goes with the server after it", async () => {
    const rig = await startRig();
    const pool = rig.pool({ tags });
    rig.cloud.capacity("full");
    expect((await failureOf(pool.create("m"))).code).toBe("ResourceExhausted");
    expect(rig.volumes()).toEqual([]);

    rig.cloud.capacity("free");
    rig.clock.advance(10 * MINUTE);
    await pool.create("m");
    expect(rig.servers()[0].disks).toMatchObject([{ deleteOnTermination: true }]);
    expect(rig.volumes()).toMatchObject([{ type: "lab-ssd", size: 50, status: "in-use" }]);
    expect(rig.sent(/^POST .*\/volumes$/)).toEqual([]);
  });

  it("names the microversion that an older Nova lacks", async () => {
    const rig = await startRig();
    rig.cloud.state().settings.maxComputeVersion = 60;
    expect(await failureOf(rig.pool({ tags }).create("m"))).toMatchObject({
      code: "FailedPrecondition",
      message: expect.stringContaining("2.67"),
    });
  });
});

describe("the tag mcm-driver.volume-zone", () => {
  it.each([
    ["fast", "fast"],
    ["none", "nova"],
  ])("of %s puts the volume in zone %s, where it is kept through a shortage", async (tag, zone) => {
    const rig = await startRig();
    rig.cloud.state().volumeZones = ["nova", "fast"];
    const pool = rig.pool({ tags: { "mcm-driver.volume-zone": tag } });
    rig.cloud.capacity("full");
    await failureOf(pool.create("m"));
    rig.cloud.capacity("free");
    rig.clock.advance(10 * MINUTE);
    await pool.create("m");
    expect([rig.volumes()[0].zone, rig.servers()[0].zone]).toEqual([zone, "zone-a"]);
    expect(rig.cloud.tally()["volumes created"]).toBe(1);
  });

  it("is suggested when Cinder lacks the server's zone", async () => {
    const rig = await startRig();
    rig.cloud.state().volumeZones = ["nova"];
    expect((await failureOf(rig.pool().create("m"))).message).toContain("mcm-driver.volume-zone");
  });
});

describe("the network", () => {
  it("has a port of Nova's with networkID alone", async () => {
    const rig = await startRig();
    await rig.pool({ spec: { subnetIDs: [] } }).create("m");
    expect(serverSent(rig).networks).toEqual([{ uuid: rig.env.network.id }]);
    expect(rig.ports()).toMatchObject([{ name: "", security_groups: [rig.env.securityGroup.id] }]);
    expect(pairsOf(rig.ports()[0])).toEqual([PODS]);
  });

  it("has one address in each subnet and allows each pod range, the deprecated fields included", async () => {
    const rig = await startRig();
    const { ipv4, ipv6 } = rig.env.subnets;
    const spec = {
      subnetIDs: [ipv6.id, ipv6.id],
      subnetID: ipv4.id,
      podNetworkCIDRs: ["fd00:1::/56"],
      podNetworkCidr: PODS,
    };
    const { addresses } = await rig.pool({ spec }).create("m");
    expect(rig.ports()[0].fixed_ips.map(({ subnet_id }) => subnet_id)).toEqual([ipv4.id, ipv6.id].sort());
    expect(pairsOf(rig.ports()[0])).toEqual([PODS, "fd00:1::/56"]);
    expect(addresses.map(({ address }) => address).sort()).toEqual(["10.250.0.2", "fd00:250::2"]);
  });

  it("has one interface for each of networks, with all addresses, and pod traffic on the marked one", async () => {
    const rig = await startRig();
    const pods = addNetwork(rig, "pods");
    const networks = [{ id: rig.env.network.id }, { name: "pods", podNetwork: true }];
    const pool = rig.pool({ spec: { networkID: undefined, networks } });
    const created = await pool.create("m");
    expect(serverSent(rig).networks).toEqual([{ uuid: rig.env.network.id }, { uuid: pods }]);
    expect(rig.ports().map(pairsOf)).toEqual([[], [PODS]]);
    expect(created.addresses).toHaveLength(3);
    expect(created).toMatchObject(await pool.status("m"));
  });

  it.each([
    ["the driver's port", {}],
    ["Nova's port", { subnetIDs: [] }],
  ])("needs no address pairs on %s without port security", async (_, spec) => {
    const rig = await startRig();
    rig.cloud.state().networks[0].port_security_enabled = false;
    const pool = rig.pool({ spec: { ...spec, securityGroups: [] } });
    expect(await pool.create("m")).toMatchObject(await pool.status("m"));
    expect(pairsOf(rig.ports()[0])).toEqual([]);
  });
});

it.each([
  ["text is encoded", Buffer.from("#!/bin/sh\né"), Buffer.from("#!/bin/sh\né").toString("base64")],
  ["gzip keeps its bytes", gzipSync("#cloud-config"), gzipSync("#cloud-config").toString("base64")],
  ["base64 is not encoded again", Buffer.from("IyEv\r\nYmlu\n"), "IyEvYmlu"],
  ["the most that Nova takes fits", Buffer.alloc(49_149, "#"), Buffer.alloc(49_149, "#").toString("base64")],
])("user data: %s", async (_, userData, expected) => {
  const rig = await startRig();
  const request = requestFor(rig.pool().machineClass, "m");
  request.secret.data.userData = userData;
  await rig.driver().createMachine(request);
  expect(rig.servers()[0].userData).toBe(expected);
});

describe("a failed attempt", () => {
  it("removes a server that failed on its host, and keeps volume and port for the next", async () => {
    const rig = await startRig();
    rig.cloud.fail("spawn", "on");
    const { code, message } = await failureOf(rig.pool().create("m"));
    expect(code).toBe("ResourceExhausted");
    for (const part of ["Exceeded maximum number of retries", rig.volumes()[0].id, rig.ports()[0].id]) {
      expect(message).toContain(part);
    }
    expect(rig.servers()).toEqual([]);

    rig.cloud.fail("spawn", "off");
    rig.clock.advance(10 * MINUTE);
    await rig.pool().create("m");
    expect(rig.cloud.tally()).toMatchObject({ "volumes created": 1, "ports created": 1 });
    expect(await rig.driver().metrics()).toMatch(/reused_total{provider="openstack",.*,resource="volume"} 1$/m);
  });

  it("removes a volume that found no storage, and gives Cinder's reason", async () => {
    const rig = await startRig();
    rig.cloud.fail("volume", "on");
    expect(await failureOf(rig.pool().create("m"))).toMatchObject({
      code: "ResourceExhausted",
      message: expect.stringContaining("Could not find any available weighted backend"),
    });
    expect(rig.cloud.inventory()).toEqual({ ...NOTHING, ports: 1 });
  });

  it("frees a volume that Nova reserved before it refused the server", async () => {
    const rig = await startRig();
    rig.cloud.quota("server_group_members", 0);
    const pool = rig.pool({ spec: { serverGroupID: rig.env.serverGroup.id } });
    expect((await failureOf(pool.create("m"))).code).toBe("ResourceExhausted");
    expect(rig.volumes()).toMatchObject([{ status: "available" }]);
  });

  it("frees the volume for the next attempt, if Nova gave up the detach", async () => {
    const rig = await startRig();
    rig.cloud.fail("detach", "on");
    rig.cloud.capacity("full");
    await failureOf(rig.pool().create("m"));
    expect(rig.volumes()).toMatchObject([{ status: "available" }]);
    rig.cloud.capacity("free");
    rig.clock.advance(10 * MINUTE);
    await rig.pool().create("m");
    expect(rig.cloud.tally()["volumes created"]).toBe(1);
  });

  it("keeps a server that is slower than the deadline, and the next attempt finishes it", async () => {
    const rig = await startRig();
    rig.cloud.delay("spawn", 3600);
    rig.on(/^GET .*servers\/detail/, (pass) => pass().finally(() => rig.clock.advance(2 * MINUTE)));
    expect((await failureOf(rig.pool().create("m"))).code).toBe("DeadlineExceeded");
    rig.clock.advance(60 * MINUTE);
    await rig.pool().create("m");
    expect(rig.cloud.tally()["servers created"]).toBe(1);
  });
});

it("leaves a stopped server as it is", async () => {
  const rig = await startRig();
  await rig.pool().create("m");
  rig.servers()[0].status = "SHUTOFF";
  rig.forgetRequests();
  expect((await failureOf(rig.pool().create("m"))).code).toBe("FailedPrecondition");
  expect(rig.writes()).toEqual([]);
});

it("makes no second server while the first one's cell is down", async () => {
  const rig = await startRig();
  await rig.pool().create("m");
  rig.cloud.cellDown([rig.servers()[0].id]);
  await failureOf(rig.pool().create("m"));
  expect(rig.cloud.inventory()).toEqual(ONE_OF_EACH);
});
