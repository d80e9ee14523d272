/** The expected answers are those of a real OpenStack Zed (test/lab/openstack) to a project member. */
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { createTestClock, type TestClock } from "../../conformance/test-clock.js";
import { type OpenStackSimulator, startOpenStackSimulator } from "./simulator.js";

let clock: TestClock;
let cloud: OpenStackSimulator;
let token: string;

beforeEach(async () => {
  clock = createTestClock();
  cloud = await startOpenStackSimulator({ clock });
  token = cloud.token();
});
afterEach(() => cloud.close());

function service(type: keyof typeof cloud.env.endpoints, prefix = "") {
  return async (line: string, json?: unknown, headers: Record<string, string> = {}) => {
    const [method, path] = line.split(" ");
    const response = await cloud.fetch(
      new Request(cloud.env.endpoints[type] + prefix + path, {
        method,
        headers: { "x-auth-token": token, ...headers },
        body: JSON.stringify(json),
      }),
    );
    const text = await response.text();
    return { status: response.status, headers: response.headers, body: text && JSON.parse(text) };
  };
}
const keystone = service("identity");
const nova = service("compute");
const cinder = service("volumev3");
const neutron = service("network", "/v2.0");
const letFinish = () => clock.advance(10_000);

async function newVolume(name = "m") {
  const { body } = await cinder("POST /volumes", { volume: { name, size: 1, imageRef: cloud.env.image.id } });
  letFinish();
  return body.volume.id;
}

async function newPort(fields = {}) {
  return (await neutron("POST /ports", { port: { network_id: cloud.env.network.id, ...fields } })).body.port;
}

function boot(fields = {}, more = {}, headers = {}) {
  const { flavor, image, network } = cloud.env;
  const server = { name: "m", flavorRef: flavor.id, imageRef: image.id, networks: [{ uuid: network.id }], ...fields };
  return nova("POST /servers", { server, ...more }, headers);
}

function fromVolume(uuid: string, delete_on_termination = false) {
  const mapping = { boot_index: 0, source_type: "volume", destination_type: "volume", uuid, delete_on_termination };
  return { block_device_mapping_v2: [mapping] };
}

const volumeOf = async (id: string) => (await cinder(`GET /volumes/${id}`)).body.volume;
const serverOf = async (id: string) => (await nova(`GET /servers/${id}`)).body.server;

describe("a scheduling failure", () => {
  it("comes after the 202, shows its fault by ID only, and holds the volume until the server is deleted", async () => {
    cloud.capacity("full");
    const volume = await newVolume();
    const { status, body } = await boot(fromVolume(volume));
    expect(status).toBe(202);
    letFinish();

    expect(await serverOf(body.server.id)).toMatchObject({
      status: "ERROR",
      fault: { code: 500, message: "No valid host was found. " },
    });
    expect((await nova("GET /servers/detail")).body.servers[0]).not.toHaveProperty("fault");
    expect(await volumeOf(volume)).toMatchObject({ status: "reserved", attachments: [] });
    expect((await cinder(`DELETE /volumes/${volume}`)).status).toBe(400);

    expect((await nova(`DELETE /servers/${body.server.id}`)).status).toBe(204);
    expect((await nova(`GET /servers/${body.server.id}`)).status).toBe(404);
    expect((await volumeOf(volume)).status).toBe("available");
  });

  it("takes the volume with it under delete_on_termination", async () => {
    cloud.capacity("full");
    const { body } = await boot(fromVolume(await newVolume(), true));
    letFinish();
    await nova(`DELETE /servers/${body.server.id}`);
    letFinish();
    expect(cloud.inventory()).toEqual({ servers: 0, volumes: 0, ports: 0 });
  });

  it("makes neither the volume nor the port that Nova was to make", async () => {
    cloud.capacity("full");
    const mapping = { boot_index: 0, source_type: "image", uuid: cloud.env.image.id, volume_size: 1 };
    const typed = { block_device_mapping_v2: [{ ...mapping, destination_type: "volume", volume_type: "lab-ssd" }] };
    expect((await boot(typed)).status).toBe(400);
    expect((await boot(typed, {}, { "openstack-api-version": "compute 2.67" })).status).toBe(202);
    letFinish();
    expect(cloud.inventory()).toEqual({ servers: 1, volumes: 0, ports: 0 });
  });
});

describe("races", () => {
  it("lets one server have a volume", async () => {
    const disk = fromVolume(await newVolume());
    expect([(await boot(disk)).status, (await boot(disk)).status]).toEqual([202, 400]);
  });

  it("accepts two servers for one port, and the loser unplugs the winner", async () => {
    const { id } = await newPort();
    const nics = { networks: [{ port: id }] };
    expect([(await boot(nics)).status, (await boot(nics)).status]).toEqual([202, 202]);
    letFinish();
    expect([...cloud.state().servers.values()].map(({ status }) => status)).toEqual(["ACTIVE", "ERROR"]);
    expect((await neutron(`GET /ports/${id}`)).body.port).toMatchObject({ status: "DOWN", device_id: "" });
  });

  it("refuses a port update at a stale revision", async () => {
    const { id, revision_number } = await newPort();
    const update = () =>
      neutron(`PUT /ports/${id}`, { port: { name: "x" } }, { "if-match": `revision_number=${revision_number}` });
    expect([(await update()).status, (await update()).status]).toEqual([200, 412]);
  });
});

describe("quotas", () => {
  it("are refused in each service's own way", async () => {
    for (const name of ["cores", "volumes", "port"] as const) cloud.quota(name, 0);
    const port = await neutron("POST /ports", { port: { network_id: cloud.env.network.id } });
    const volume = await cinder("POST /volumes", { volume: { size: 1 } });
    cloud.quota("port", -1);

    expect(port).toMatchObject({ status: 409, body: { NeutronError: { type: "OverQuota" } } });
    expect([volume.status, volume.headers.get("retry-after")]).toEqual([413, "0"]);
    expect((await boot()).body.forbidden.message).toBe(
      "Quota exceeded for cores: Requested 1, but already used 0 of 0 cores",
    );
  });

  it("leave a volume reserved for no server when a group is full, until its attachment is deleted", async () => {
    cloud.quota("server_group_members", 0);
    const volume = await newVolume();
    const refusal = await boot(fromVolume(volume), { "os:scheduler_hints": { group: cloud.env.serverGroup.id } });
    expect([refusal.status, (await volumeOf(volume)).status]).toEqual([403, "reserved"]);

    const version = { "openstack-api-version": "volume 3.27" };
    const { body } = await cinder(`GET /attachments?volume_id=${volume}`, undefined, version);
    await cinder(`DELETE /attachments/${body.attachments[0].id}`, undefined, version);
    expect((await volumeOf(volume)).status).toBe("available");
  });
});

describe("lists", () => {
  it("match a server's name as an unanchored pattern in any case, without alternatives", async () => {
    for (const name of ["m-1", "m-10", "XM-1", "other"]) await boot({ name });
    const found = async (pattern: string) =>
      (await nova(`GET /servers/detail?name=${encodeURIComponent(pattern)}`)).body.servers.map(({ name }) => name);
    expect(await found("m-1")).toEqual(["XM-1", "m-10", "m-1"]);
    expect(await found("^(m-1)?(other)?$")).toEqual(["other", "m-1"]);
    expect(await found("^(m-1|other)$")).toEqual([]);
  });

  it.each([
    ["servers", nova, "/servers/detail"],
    ["volumes", cinder, "/volumes/detail"],
    ["ports", neutron, "/ports"],
  ])("page %s, with a next link on a last page that is full", async (key, api, path) => {
    cloud.addForeign(4);
    cloud.pageSize(2);
    const pages: string[][] = [];
    for (let query: string | undefined = ""; query !== undefined; ) {
      const { body } = await api(`GET ${path}${query}`);
      pages.push(body[key].map(({ id }) => id));
      const next = body[`${key}_links`]?.find(({ rel }) => rel === "next");
      query = next && new URL(next.href).search;
    }
    expect(pages.map((page) => page.length)).toEqual([2, 2, 0]);
    expect(new Set(pages.flat()).size).toBe(4);
  });

  it("drop the tags of a port create, and keep its description", async () => {
    const port = await newPort({ tags: ["a"], description: "mine" });
    await newPort();
    expect(port.tags).toEqual([]);
    expect((await neutron("GET /ports?description=MINE&fields=id")).body.ports).toEqual([{ id: port.id }]);
  });
});

describe("tokens", () => {
  const credential = () => ({
    methods: ["application_credential"],
    application_credential: {
      id: cloud.env.applicationCredential.id,
      secret: cloud.env.applicationCredential.secret,
    },
  });

  it("are refused to an application credential that asks for a scope", async () => {
    const scope = { project: { id: cloud.env.project.id } };
    expect((await keystone("POST /auth/tokens", { auth: { identity: credential() } })).status).toBe(201);
    expect((await keystone("POST /auth/tokens", { auth: { identity: credential(), scope } })).status).toBe(401);
  });

  it("expire after an hour", async () => {
    expect((await nova("GET /flavors")).status).toBe(200);
    clock.advance(3_600_000);
    expect((await nova("GET /flavors")).status).toBe(401);
  });
});

it("echoes rejected user_data", async () => {
  const { status, body } = await boot({ user_data: "c2VjcmV0".repeat(8192) });
  expect([status, body.badRequest.message]).toEqual([400, expect.stringContaining("c2VjcmV0c2VjcmV0")]);
});

it("logs each request with its sizes, and counts only accepted ones", async () => {
  await newPort();
  await neutron("POST /ports", { port: {} });
  expect(cloud.requests.map(({ status }) => status)).toEqual([201, 400]);
  expect(cloud.requests[1]).toMatchObject({ path: "/network/v2.0/ports", requestBytes: '{"port":{}}'.length });
  expect(cloud.requests[0].responseBytes).toBeGreaterThan(0);
  expect(cloud.tally()).toMatchObject({ "ports created": 1, "ports deleted": 0 });
});
