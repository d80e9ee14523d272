import { describe, expect, it, onTestFinished } from "vitest";
import { formatManifests } from "../../src/cli/manifests/write.js";
import { providers, simulators } from "../../src/cli/registry.js";
import { systemClock } from "../../src/support/clock.js";
import { example } from "../support/examples.js";
import { cloudAndClass } from "./cloud.js";
import { lineOf, objects, run } from "./command.js";

async function check(cwd: string, flags = "") {
  const { status, stdout } = await run(`check -f class.yaml -o json ${flags}`, { cwd });
  const findings = objects(stdout);
  return { status, findings, faults: findings.filter(({ level }) => level === "fault") };
}

describe("check, offline", () => {
  it("gives file, line, field and the nearest name for every fault, and asks no cloud", async () => {
    const { cloud, cwd, manifests } = await cloudAndClass((text) =>
      text
        .replace("keyName", "keyname")
        .replace('role-node: "1"', "role-node: 1\n      enabled: yes\n      mcm-driver.resource-exhausted-retry: soon")
        .replace("authURL", "authUrl")
        .replace("nodeTemplate", "nodeTemplat"),
    );
    const { status, stdout, stderr } = await run("check -f class.yaml", { cwd });
    const at = (part: string) => `class.yaml:${lineOf(manifests, part)}:`;
    const tags = "providerSpec.spec.tags";
    for (const line of [
      `fault   ${at("keyname")} providerSpec.spec.keyname: is not a known field (did you mean "keyName"?)`,
      `fault   ${at("  spec:")} providerSpec.spec.keyName: is required`,
      `fault   ${at("role-node")} ${tags}.kubernetes.io-role-node: must be a string, not a number: put the value in quotes`,
      `fault   ${at("enabled")} ${tags}.enabled: must be a string, not a boolean: put the value in quotes`,
      `fault   ${at("soon")} ${tags}.mcm-driver.resource-exhausted-retry: must be a Go duration`,
      `fault   ${at("nodeTemplat")} nodeTemplat: is not a field of a MachineClass (did you mean "nodeTemplate"?)`,
      "fault   class.yaml:1: secret.authURL: is required",
      `warning ${at("authUrl")} secret.authUrl: is ignored (did you mean "authURL"?)`,
    ]) {
      expect(stdout).toContain(line);
    }
    expect({ status, stderr }).toEqual({ status: 1, stderr: "sample: 7 faults, 1 warning; the cloud was not asked\n" });
    expect(cloud.requests).toEqual([]);
  });

  it("names a size of .inf once, and takes an unquoted commit for text", async () => {
    const { cwd, manifests } = await cloudAndClass((text) =>
      text.replace(/rootDiskSize: .*/, "rootDiskSize: .inf").replace('role-node: "1"', "$&\n      commit: 12e03456"),
    );
    expect((await check(cwd)).faults).toMatchObject([
      { field: "providerSpec.spec.rootDiskSize", line: lineOf(manifests, ".inf") },
    ]);
  });

  it("names 20 of 9,000 faults, and counts the rest", async () => {
    const fields = Array.from({ length: 9000 }, (_, n) => `    keyNam${n}: x\n`).join("");
    const { cwd } = await cloudAndClass((text) => text.replace("    keyName", `${fields}$&`));
    const { status, stdout, stderr } = await run("check -f class.yaml", { cwd });
    const lines = stdout.trimEnd().split("\n");
    expect([status, lines.length, lines.at(-1)]).toEqual([1, 21, expect.stringMatching(/and 8980 more faults$/)]);
    expect(stderr).toContain("9000 faults");
  });

  it("takes no login from the environment when the Secret's name has a typo", async () => {
    const { cloud, cwd } = await cloudAndClass((text) => text.replace("name: sample", "name: sampel"));
    const env = { OS_AUTH_URL: cloud.sampleClass().secret.authURL ?? "", OS_USERNAME: "u", OS_PASSWORD: "p" };
    const { status, stderr } = await run("list -f class.yaml", { cwd, env });
    expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining('did you mean "sampel"') });
    expect(cloud.requests).toEqual([]);
  });

  it("reports each class of the files on its own", async () => {
    const { cloud, cwd } = await cloudAndClass((text) => {
      const [, machineClass = ""] = text.split("---\n");
      const named = (name: string) => machineClass.replace("name: sample", `name: ${name}`);
      const huge = named("huge").replace("flavorName: ", `flavorName: ${"x".repeat(2 ** 20)}`);
      const lonely = machineClass.replaceAll("name: sample", "name: lonely");
      return [text, named("typo").replace("OpenStack", "openstack"), lonely, huge].join("---\n");
    });
    const { status, findings } = await check(cwd, "--offline");
    expect(status).toBe(1);
    expect(findings).toMatchObject([
      { name: "sample", level: "ok" },
      { name: "typo", level: "fault", field: "provider", message: expect.stringContaining('did you mean "OpenStack"') },
      {
        name: "lonely",
        level: "fault",
        field: "secretRef",
        message: expect.stringContaining("no Secret default/lonely"),
      },
      { name: "huge", level: "fault", field: "providerSpec", message: expect.stringContaining("the limit is 1 MiB") },
    ]);
    expect(cloud.requests).toEqual([]);
  });
});

describe("check, online", () => {
  it("finds four wrong names in one run, and writes nothing", async () => {
    const { cwd, manifests, writes } = await cloudAndClass((text) =>
      text.replace(/(imageName: |flavorName: |keyName: |securityGroups:\n +- ).*/g, "$1absent"),
    );
    const { status, faults } = await check(cwd);
    expect(status).toBe(1);
    expect(faults.map(({ field, line }) => [field, line]).sort()).toEqual([
      ["providerSpec.spec.flavorName", lineOf(manifests, "flavorName")],
      ["providerSpec.spec.imageName", lineOf(manifests, "imageName")],
      ["providerSpec.spec.keyName", lineOf(manifests, "keyName")],
      ["providerSpec.spec.securityGroups[0]", lineOf(manifests, "- absent")],
    ]);
    expect(writes()).toEqual([]);
  });

  it("tells the room that the quota leaves", async () => {
    const { cloud, cwd } = await cloudAndClass();
    cloud.quota("instances", 3);
    const { status, findings } = await check(cwd);
    expect(status).toBe(0);
    expect(findings.flatMap(({ room }) => room ?? [])).toEqual([3]);
  });

  it("reports a refused login without the password", async () => {
    const { cwd } = await cloudAndClass((text) => text.replace(/password: .*/, "password: hunter2-hunter2"));
    const { status, findings, faults } = await check(cwd);
    expect([status, faults.length]).toEqual([1, 1]);
    expect(JSON.stringify(findings)).not.toContain("hunter2");
  });

  it.each(Object.entries(simulators))("passes the sample class of the %s simulator", async (_, load) => {
    const simulator = await (await load())({ clock: systemClock });
    onTestFinished(() => simulator.close());
    const sample = simulator.sampleClass();
    const before = simulator.inventory();
    const { status, stdout, stderr } = await run("check -f -", { input: formatManifests(sample), env: sample.env });
    const notes = Object.keys(sample.env ?? {}).map((name) => `taking the endpoint from the variable ${name}\n`);
    expect({ status, stderr }, stdout).toEqual({
      status: 0,
      stderr: expect.stringMatching(new RegExp(`^${notes.join("")}sample: 0 faults, 0 warnings\n$`)),
    });
    expect(stdout.match(/^ok /gm)?.length).toBeGreaterThan(1);
    expect(simulator.inventory()).toEqual(before);
  });
});

describe("schema", () => {
  it("prints JSON Schema that refuses unknown fields", async () => {
    const { properties } = JSON.parse((await run("schema OpenStack")).stdout);
    expect(properties.spec).toMatchObject({
      additionalProperties: false,
      required: expect.arrayContaining(["region", "flavorName"]),
      properties: { flavorName: { type: "string", description: expect.any(String) } },
    });
  });

  it("names the providers that exist", async () => {
    const { status, stderr } = await run("schema openstak");
    expect(status).toBe(2);
    expect(stderr).toContain('did you mean "openstack"');
    for (const { name } of providers) expect(stderr).toContain(name.toLowerCase());
  });
});

it("finds Proxmox classes whose addresses overlap wrongly, with no cloud", async () => {
  const first = example("proxmox/static-addresses.yaml");
  const copy = first.replaceAll("proxmox-gpu", "second");
  const shifted = copy.replace("{ start: 20000, end: 20049 }", "{ start: 30000, end: 30049 }");
  expect((await run("check --offline -f -", { input: `${first}---\n${copy}` })).status).toBe(0);
  const { status, stdout } = await run("check --offline -f - -o json", { input: `${first}---\n${shifted}` });
  expect(status).toBe(1);
  expect(objects(stdout).filter(({ level }) => level !== "ok")).toMatchObject(
    ["ipv4", "ipv6"].map((family) => ({
      name: "second",
      field: `providerSpec.networks[0].${family}`,
      message: expect.stringContaining(
        "of class proxmox-gpu, which pairs them with other VMIDs: start vmidRange at 20000",
      ),
    })),
  );
});
