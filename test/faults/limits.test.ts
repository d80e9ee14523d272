/** Input past each limit goes to the real command under a heap cap, which must refuse it and serve the next call. */
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { credentials, status } from "@grpc/grpc-js";
import { afterAll, beforeAll, describe, expect, inject, it } from "vitest";
import { formatManifests } from "../../src/cli/manifests/write.js";
import { requestFor } from "../../src/conformance/requests.js";
import { DriverServiceClient } from "../../src/driver/generated/mcm/driver/v1/driver.js";
import { type OpenStackSimulator, startOpenStackSimulator } from "../../src/simulators/openstack/simulator.js";
import { systemClock } from "../../src/support/clock.js";

const MIB = 2 ** 20;
const capped = (heapMiB: number) => [`--max-old-space-size=${heapMiB}`, inject("command")];
const DRIVER_HEAP_MIB = 52;
/** The command line parses files of up to 8 MiB. */
const COMMAND_HEAP_MIB = 128;

let cloud: OpenStackSimulator;
let driver: ChildProcess;
let address: string;
let client: DriverServiceClient;
let folder: string;

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), "limits-"));
  cloud = await startOpenStackSimulator({ clock: systemClock });
  cloud.addForeign(1);
  driver = spawn(process.execPath, [...capped(DRIVER_HEAP_MIB), "serve", "--listen", "127.0.0.1:0"], { env: {} });
  const [line] = await once(createInterface(driver.stderr), "line");
  ({ address } = JSON.parse(line));
  // Not our own client, which would refuse oversize input before it is sent.
  client = new DriverServiceClient(address, credentials.createInsecure(), { "grpc.enable_http_proxy": 0 });
});

afterAll(async () => {
  client?.close();
  driver?.kill();
  await cloud?.close();
  await rm(folder, { recursive: true });
});

const call = (method, request) => promisify(client[method]).call(client, request);

/** The refusal reached no cloud, and the process that gave it still works. */
async function expectUntouchedAndServing() {
  expect(cloud.requests).toEqual([]);
  const sample = cloud.sampleClass();
  const tags = { "kubernetes.io-cluster-shoot--other--cluster": "1", "kubernetes.io-role-node": "1" };
  const providerSpec = { ...sample.providerSpec, spec: { ...sample.providerSpec.spec, tags } };
  const { machines } = await call("listMachines", requestFor({ ...sample, providerSpec }));
  expect(machines).toHaveLength(1);
  cloud.requests.length = 0;
}

describe("the driver", () => {
  const spec = (text: string) => (request) => {
    request.machineClass.providerSpec = Buffer.from(text);
  };
  const secret = (key: string, bytes: number) => (request) => {
    request.secret.data[key] = Buffer.alloc(bytes, "x");
  };
  const manyKeys = (count: number, value) => Object.fromEntries(Array.from({ length: count }, (_, i) => [i, value]));

  it.each([
    ["a providerSpec one byte over 1 MiB", spec("{}".padEnd(MIB + 1)), /^providerSpec: .*limit is 1 MiB/],
    ["a providerSpec of 15 MiB", spec(`{"a":[${"{},".repeat(5 * MIB)}{}]}`), /^providerSpec: .*limit is 1 MiB/],
    ["a Secret over 2 MiB", secret("extra", 2 * MIB), /^secret: .*limit is 2 MiB/],
    ["a Secret of 15 MiB", secret("userData", 15 * MIB), /^secret: .*limit is 2 MiB/],
    ["a password of 15 MiB", secret("password", 15 * MIB), /^secret: .*limit is 2 MiB/],
    ["user data over Nova's limit", secret("userData", 49_150), /^secret\.userData: /],
    ["user data just under 2 MiB", secret("userData", 2 * MIB - 1000), /^secret\.userData: /],
    ["lists 500,000 deep", spec(`{"a":${"[".repeat(5e5)}${"]".repeat(5e5)}}`), /^providerSpec: nests deeper/],
    ["maps 170,000 deep", spec(`${'{"a":'.repeat(17e4)}1${"}".repeat(17e4)}`), /^providerSpec: nests deeper/],
    ["1 MiB of open brackets", spec("[".repeat(MIB)), /^providerSpec: must be a JSON object/],
    ["90,000 unknown fields", spec(JSON.stringify({ spec: manyKeys(9e4, 1) })), /^providerSpec/],
    ["500,000 wrong values", spec(JSON.stringify({ spec: { securityGroups: Array(5e5).fill(1) } })), /^providerSpec/],
    [
      "150,000 Secret keys without a password",
      (request) => Object.assign(request.secret, { data: manyKeys(15e4, Buffer.from("x")) }),
      /^secret/,
    ],
    [
      "a Machine name of 1 MiB",
      (request) => Object.assign(request.machine, { name: "m".repeat(MIB) }),
      /^machine\.name: /,
    ],
  ])("refuses %s", async (_, spoil, message) => {
    const request = requestFor(cloud.sampleClass(), "m-1");
    spoil(request);
    await expect(call("createMachine", request)).rejects.toMatchObject({
      code: status.INVALID_ARGUMENT,
      details: expect.stringMatching(message),
    });
    await expectUntouchedAndServing();
  });

  it("leaves a message over 16 MiB to gRPC's own limit", async () => {
    const request = requestFor(cloud.sampleClass(), "m-1");
    secret("userData", 17 * MIB)(request);
    await expect(call("createMachine", request)).rejects.toThrow(/larger than max/);
    await expectUntouchedAndServing();
  });
});

describe("the command line", () => {
  const bomb = (use: (alias: string) => string, first: string) =>
    Array.from({ length: 30 }, (_, i) => `a${i}: &a${i} ${i ? use(`*a${i - 1}`) : first}\n`).join("");

  it.each([
    ["an alias bomb", bomb((alias) => `[${Array(9).fill(alias)}]`, "lol"), /aliases expand/],
    ["a merge bomb", bomb((alias) => `{<<: [${Array(9).fill(alias)}]}`, "{k: v}"), /aliases expand/],
    ["an alias of itself", "a: &a [*a]\n", /names no earlier anchor/],
    ["lists 1,000,000 deep", "[".repeat(1e6) + "]".repeat(1e6), /nests deeper/],
    ["block lists 1,000,000 deep", "- ".repeat(1e6), /nests deeper/],
    ["2,000,000 values", `a: [${"1,".repeat(2e6)}]`, /YAML tokens/],
    ["a file over 8 MiB", "#".repeat(8 * MIB + 1), /limit of 8 MiB/],
  ])("refuses %s", async (_, document, message) => {
    const file = join(folder, "class.yaml");
    await writeFile(file, `${formatManifests(cloud.sampleClass())}---\n${document}`);
    const command = [...capped(COMMAND_HEAP_MIB), "create", "m-1", "-f", file, "--endpoint", address];
    await expect(promisify(execFile)(process.execPath, command, { env: {} })).rejects.toMatchObject({
      code: 2,
      stderr: expect.stringMatching(message),
    });
    await expectUntouchedAndServing();
  });
});
