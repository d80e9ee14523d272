/** What `check` says is in force. Offline, so that no example's address is called. */
import { describe, expect, it, onTestFinished } from "vitest";
import { parseAllDocuments, stringify } from "yaml";
import { formatManifests } from "../../src/cli/manifests/write.js";
import { SAMPLE_USER_DATA } from "../../src/simulators/shared/sample.js";
import { startStackitSimulator } from "../../src/simulators/stackit/simulator.js";
import { systemClock } from "../../src/support/clock.js";
import { example } from "../support/examples.js";
import { cloudAndClass } from "./cloud.js";
import { folderWith, lineOf, objects, run } from "./command.js";

const OPTION = "mcm-driver.resource-exhausted-retry";
const VARIABLE = "MCM_DRIVER_RESOURCE_EXHAUSTED_RETRY";
const SECRET = "hunter2-hunter2";

/** The example's class, with a Secret of these keys. */
function withSecret(name: string, secret: Record<string, string>): string {
  const documents = parseAllDocuments(example(`${name}.yaml`)).map((one) => one.toJS());
  const { provider, providerSpec } = documents.find(({ kind }) => kind === "MachineClass");
  return formatManifests({ provider, providerSpec, secret: { ...secret, userData: SAMPLE_USER_DATA } });
}

async function check(manifests: string, env: Record<string, string> = {}, flags = "", files = {}) {
  const cwd = folderWith({ "class.yaml": manifests, ...files });
  const { status, stdout, stderr } = await run(`check -f class.yaml --offline -o json ${flags}`, { cwd, env });
  expect(stdout + stderr).not.toContain(SECRET);
  expect(status, stdout + stderr).toBe(0);
  const lines = objects(stdout);
  return { ...lines.find(({ inForce }) => inForce).inForce, warnings: lines.filter(({ level }) => level !== "ok") };
}

describe("the endpoint and the login", () => {
  const url = "https://127.0.0.1:1";
  const application = { authURL: url, applicationCredentialSecret: SECRET };

  it.each([
    [
      "openstack/image-boot",
      { authURL: url, username: "ann", password: SECRET, tenantName: "dev", domainName: "d" },
      ["authURL", url, "username", "user ann in project dev"],
    ],
    [
      "openstack/image-boot",
      { ...application, applicationCredentialID: "4f2a", applicationCredentialName: "outranked" },
      ["authURL", url, "applicationCredentialID", "application credential 4f2a"],
    ],
    [
      "openstack/image-boot",
      { ...application, applicationCredentialName: "mcm", username: "ann", domainName: "d" },
      ["authURL", url, "applicationCredentialName", "application credential mcm of user ann"],
    ],
    [
      "proxmox/shared-storage",
      { url, tokenID: "mcm@pve!driver", tokenSecret: SECRET },
      ["url", `${url}/api2/json`, "tokenID", "API token mcm@pve!driver"],
    ],
    [
      "vsphere/machine-class",
      { vsphereHost: "127.0.0.1:1", vsphereUsername: "ann", vspherePassword: SECRET },
      ["vsphereHost", `${url}/sdk`, "vsphereUsername", "user ann"],
    ],
  ])("come from the Secret of %s, whatever the variables say", async (name, secret, [at, endpoint, as, login]) => {
    const manifests = withSecret(name, secret);
    const source = (key = "") => `class.yaml:${lineOf(manifests, ` ${key}:`)}, secret.${key}`;
    expect(await check(manifests, { OS_AUTH_URL: `${url}/other`, PVE_API: `${url}/other` })).toMatchObject({
      endpoint: { value: endpoint, source: source(at) },
      login: { value: login, source: source(as) },
    });
  });

  it("come from clouds.yaml, or from the OS_* variables", async () => {
    const manifests = withSecret("openstack/image-boot", {});
    const auth = { auth_url: url, username: "ann", password: SECRET, project_id: "4f2a", user_domain_name: "d" };
    const files = { "clouds.yaml": stringify({ clouds: { dev: { auth } } }) };
    expect(await check(manifests, {}, "--os-cloud dev", files)).toMatchObject({
      endpoint: { value: url, source: "clouds.yaml:4, secret.authURL" },
      login: { value: "user ann in project 4f2a", source: "clouds.yaml:5, secret.username" },
    });
    const env = Object.fromEntries(Object.entries(auth).map(([key, value]) => [`OS_${key.toUpperCase()}`, value]));
    expect(await check(manifests, env)).toMatchObject({
      endpoint: { source: "OS_AUTH_URL, secret.authURL" },
      login: { source: "OS_USERNAME, secret.username" },
    });
  });

  it("come from the PVE_* variables, and are unknown without them", async () => {
    const manifests = withSecret("proxmox/shared-storage", {});
    expect(await check(manifests, { PVE_API: url, PVE_USER: "mcm@pve", PVE_PASSWORD: SECRET })).toMatchObject({
      endpoint: { value: `${url}/api2/json`, source: "PVE_API" },
      login: { value: "user mcm@pve", source: "PVE_USER" },
    });
    const unknown = { unknown: expect.stringContaining("PVE_API is not set") };
    expect(await check(manifests)).toMatchObject({ endpoint: unknown, login: unknown, warnings: [] });
  });

  it("come from STACKIT's key file and variables", async () => {
    const cloud = await startStackitSimulator({ clock: systemClock });
    onTestFinished(() => cloud.close());
    const { env = {}, ...sample } = cloud.sampleClass();
    const { iss } = JSON.parse(sample.secret["serviceaccount.json"] ?? "").credentials;
    const manifests = formatManifests(sample);
    expect(await check(manifests, env)).toMatchObject({
      endpoint: { value: env.STACKIT_IAAS_ENDPOINT, source: "STACKIT_IAAS_ENDPOINT" },
      login: { value: `service account ${iss} in project ${sample.secret["project-id"]}` },
    });
    expect((await check(manifests, { ...env, STACKIT_NO_AUTH: "true" })).login).toEqual({
      value: "none",
      source: "STACKIT_NO_AUTH",
    });
    const withPassword = { ...env, STACKIT_IAAS_ENDPOINT: `https://ann:${SECRET}@127.0.0.1:1` };
    expect((await check(manifests, withPassword)).endpoint.unknown).toContain("no user or password");
    expect(cloud.requests).toEqual([]);
  });

  it("come from the control kubeconfig for an external class, which has no period", async () => {
    const config = stringify({
      "current-context": "c",
      contexts: [{ name: "c", context: { cluster: "c", user: "ann" } }],
      clusters: [{ name: "c", cluster: { server: `https://ann:${SECRET}@127.0.0.1:1` } }],
      users: [{ name: "ann", user: { token: SECRET } }],
    });
    const source = "MCM_DRIVER_CONTROL_KUBECONFIG";
    expect(await check(withSecret("external/class", {}), { [source]: "config" }, "", { config })).toEqual({
      endpoint: { value: url, source },
      login: { value: "user ann of config", source },
      warnings: [],
    });
  });
});

describe("the period", () => {
  const plain = withSecret("proxmox/shared-storage", {});
  const tagged = (value: string) => plain.replace("  tags:\n", `$&    ${OPTION}: "${value}"\n`);

  it("comes from the annotation, else the tag, the flag, the variable or the default", async () => {
    const annotated = tagged("20m").replace("MachineClass\nmetadata:\n", `$&  annotations:\n    ${OPTION}: 1h\n`);
    const [env, flag] = [{ [VARIABLE]: "40m" }, "--resource-exhausted-retry 30m"];
    const results = await Promise.all([
      check(annotated, env, flag),
      check(tagged("20m"), env, flag),
      check(plain, env, flag),
      check(plain, env),
      check(plain),
    ]);
    expect(results.flatMap(({ warnings }) => warnings)).toEqual([]);
    expect(results.map(({ period }) => period)).toEqual([
      { value: "1h", source: `class.yaml:${lineOf(annotated, ": 1h")}, metadata.annotations.${OPTION}` },
      { value: "20m", source: `class.yaml:${lineOf(tagged("20m"), OPTION)}, providerSpec.tags.${OPTION}` },
      { value: "30m", source: "--resource-exhausted-retry" },
      { value: "40m", source: VARIABLE },
      { value: "10m", source: "default" },
    ]);
  });

  it.each([
    ["1ms", "under a minute"],
    ["59s", "under a minute"],
    ["24h", "replaced after a day"],
  ])("gets a warning if it is %s", async (value, part) => {
    expect((await check(tagged(value))).warnings).toMatchObject([
      { level: "warning", line: lineOf(tagged(value), OPTION), message: expect.stringContaining(part) },
    ]);
    expect((await check(plain, { [VARIABLE]: value })).warnings).toMatchObject([{ field: VARIABLE }]);
  });

  it.each([
    ["0", "10m"],
    ["1m", "1m"],
  ])("gets none if it is %s, which means %s", async (value, meant) => {
    expect(await check(tagged(value))).toMatchObject({ period: { value: meant }, warnings: [] });
  });
});

it("the text has each on a line of its own", async () => {
  const { cloud, cwd, manifests } = await cloudAndClass();
  const { stdout } = await run("check -f class.yaml", { cwd });
  expect(stdout.split("\n").slice(1, 4)).toEqual([
    `        endpoint: ${cloud.sampleClass().secret.authURL} (class.yaml:${lineOf(manifests, "authURL")}, secret.authURL)`,
    expect.stringMatching(/^ {8}login: user \S+ in project \S+ \(class.yaml:\d+, secret.username\)$/),
    "        period: 10m (default)",
  ]);
});
