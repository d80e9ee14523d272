import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { stringify } from "yaml";
import { standInCredentials } from "../../src/cli/credentials/stand-in.js";
import { loadClass } from "../../src/cli/manifests/load.js";
import { parseYaml } from "../../src/cli/yaml/parse.js";
import { secretText } from "../../src/kit/schema.js";
import { folderWith } from "./command.js";

const URL = "http://127.0.0.1/v3";
const CLASS = `kind: MachineClass
metadata: {name: pool}
provider: OpenStack
secretRef: {name: pool}
providerSpec: {spec: {region: west}}
`;
const CONFIG = ".config/openstack";
const clouds = (entry: object) => stringify({ clouds: { "test-cloud": entry } });

async function standIn(cloud: string | undefined, env: Record<string, string>, machineClass = CLASS) {
  const content = await standInCredentials(parseYaml(machineClass, "f")[0] as never, [], cloud, env);
  return content && Object.fromEntries([...content.values].map(([key, { bytes }]) => [key, bytes.toString()]));
}

function fromFile(text: string, more: Record<string, string> = {}, env: Record<string, string> = {}) {
  return standIn("test-cloud", { HOME: folderWith({ [`${CONFIG}/clouds.yaml`]: text, ...more }), ...env });
}

describe("clouds.yaml", () => {
  it("gives each key of a password login", async () => {
    const auth = {
      auth_url: URL,
      username: "u",
      password: "p",
      project_name: "t",
      project_id: "t1",
      project_domain_name: "d",
      user_domain_id: "ud1",
    };
    expect(await fromFile(clouds({ auth, region_name: "east" }))).toEqual({
      authURL: URL,
      username: "u",
      password: "p",
      tenantName: "t",
      tenantID: "t1",
      domainName: "d",
      userDomainID: "ud1",
    });
  });

  it("gives an application credential, without a password from the shell", async () => {
    const auth = { auth_url: URL, application_credential_id: "i", application_credential_secret: "s" };
    expect(await fromFile(clouds({ auth, auth_type: "v3applicationcredential" }), {}, { OS_PASSWORD: "p" })).toEqual({
      authURL: URL,
      applicationCredentialID: "i",
      applicationCredentialSecret: "s",
    });
  });

  it("is completed by OS_PASSWORD as Horizon writes it, and by no other variable", async () => {
    const auth = { auth_url: URL, username: "u", project_id: "t1", user_domain_name: "d" };
    expect(await fromFile(clouds({ auth }), {}, { OS_PASSWORD: "p", OS_PROJECT_NAME: "other" })).toEqual({
      authURL: URL,
      username: "u",
      password: "p",
      tenantID: "t1",
      domainName: "d",
      userDomainName: "d",
    });
  });

  it("lies under secure.yaml and the class's region, and over its profile", async () => {
    const regions = ["east", { name: "west", values: { auth: { project_name: "western" } } }];
    const entry = { profile: "vendor", regions, auth: { username: "u", password: "old", project_name: "t" } };
    const profile = { auth: { auth_url: URL, username: "nobody", domain_name: "d" } };
    const secret = await fromFile(clouds(entry), {
      [`${CONFIG}/secure.yaml`]: clouds({ auth: { password: "new" } }),
      [`${CONFIG}/clouds-public.yaml`]: stringify({ "public-clouds": { vendor: profile } }),
    });
    expect(secret).toMatchObject({
      authURL: URL,
      username: "u",
      password: "new",
      tenantName: "western",
      domainName: "d",
    });
  });

  it("keeps unquoted values as they were typed", async () => {
    const text = `\ufeffclouds:\r\n  test-cloud:\r\n    auth: {auth-url: "${URL}", password: 007, tenant_id: 12e3, username: no}\r\n`;
    expect(await fromFile(text)).toEqual({ authURL: URL, password: "007", tenantID: "12e3", username: "no" });
  });

  it("reads certificates from their paths, unless verification is off", async () => {
    const folder = folderWith({ ca: "CA", cert: "CERT", key: "KEY" });
    const entry = {
      auth: { auth_url: URL },
      cacert: join(folder, "ca"),
      cert: join(folder, "cert"),
      key: join(folder, "key"),
    };
    const client = { authURL: URL, clientCert: "CERT", clientKey: "KEY" };
    expect(await fromFile(clouds(entry))).toEqual({ ...client, caCert: "CA" });
    expect(await fromFile(clouds({ ...entry, verify: false }))).toEqual({ ...client, insecure: "true" });
  });

  it("gives way to the file of OS_CLIENT_CONFIG_FILE, which must exist", async () => {
    const file = join(folderWith({ mine: clouds({ auth: { auth_url: `${URL}/mine` } }) }), "mine");
    const usual = clouds({ auth: { auth_url: URL } });
    expect(await fromFile(usual, {}, { OS_CLIENT_CONFIG_FILE: file })).toEqual({ authURL: `${URL}/mine` });
    await expect(fromFile(usual, {}, { OS_CLIENT_CONFIG_FILE: `${file}x` })).rejects.toThrow("no such file");
  });

  it.each([
    [
      stringify({ clouds: { "test-clout": {} } }),
      'found no cloud "test-cloud" under "clouds" (did you mean "test-clout"?)',
    ],
    [clouds({ auth: { username: "u" } }), "auth_url is required"],
    [clouds({ auth_type: "v3oidcpassword", auth: { auth_url: URL } }), "clouds.yaml:3: auth_type: must be password or"],
    [clouds({ auth: { auth_url: URL, password: ["hunter2"] } }), "clouds.yaml:5: password: must be a string"],
    [clouds({ auth: { auth_url: URL }, key: "BEGIN hunter2" }), "clouds.yaml:5: key: must be the path of a PEM file"],
  ])("is refused with the cause and no secret: %#", async (text, cause) => {
    const { message } = await fromFile(text).catch((caught) => caught);
    expect(message).toContain(cause);
    expect(message).not.toContain("hunter2");
  });

  it("is refused for another provider's class", async () => {
    await expect(standIn("test-cloud", {}, CLASS.replace("OpenStack", "Proxmox"))).rejects.toThrow("not an OpenStack");
  });
});

describe("the environment", () => {
  const variables = { OS_AUTH_URL: URL, OS_USERNAME: "u", OS_PASSWORD: "p", OS_TENANT_NAME: "t", OS_DOMAIN_ID: "d" };

  async function load(secret: object | undefined, osCloud?: string) {
    const manifest = stringify({ kind: "Secret", metadata: { name: "pool" }, stringData: secret });
    const home = folderWith({
      "class.yaml": secret ? `${CLASS}---\n${manifest}` : CLASS,
      [`${CONFIG}/clouds.yaml`]: clouds({ auth: { auth_url: `${URL}/file` } }),
    });
    const env = { ...variables, HOME: home, OS_CLOUD: "", OS_CLIENT_CONFIG_FILE: "", XDG_CONFIG_HOME: "" };
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    const options = { filename: [join(home, "class.yaml")], osCloud, output: "text", logLevel: "silent" } as const;
    return secretText((await loadClass(options, "credentials")).secret.data);
  }

  it("stands in for an absent Secret, or one with only user data", async () => {
    const login = { authURL: URL, username: "u", password: "p", tenantName: "t", domainID: "d", userDomainID: "d" };
    expect(await load(undefined)).toMatchObject(login);
    expect(await load({ userData: "x" })).toMatchObject({ ...login, userData: "x" });
  });

  it("never overrides or completes a Secret's credentials", async () => {
    expect(await load({ username: "mine" })).toEqual({ username: "mine" });
  });

  it("loses to --os-cloud, which leaves a Secret only its user data", async () => {
    const secret = await load({ username: "mine", tenantID: "mine", userData: "x" }, "test-cloud");
    expect(secret).toEqual({ authURL: `${URL}/file`, password: "p", userData: "x" });
  });

  it("prefers OS_CLOUD to the other variables, and is ignored for other providers", async () => {
    const HOME = folderWith({ [`${CONFIG}/clouds.yml`]: clouds({ auth: { auth_url: `${URL}/file`, password: "f" } }) });
    const env = { ...variables, HOME, OS_CLOUD: "test-cloud" };
    expect(await standIn(undefined, env)).toEqual({ authURL: `${URL}/file`, password: "f" });
    expect(await standIn(undefined, env, CLASS.replace("OpenStack", "Proxmox"))).toBeUndefined();
  });
});
