import { execFileSync } from "node:child_process";
import { utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { stringify } from "yaml";
import { formatManifests } from "../../src/cli/manifests/write.js";
import { formatCommand } from "../../src/cli/output/shell.js";
import type { Cloud } from "../../src/simulators/openstack/model.js";
import { cloudAndClass } from "./cloud.js";
import { objects, run } from "./command.js";

function machine(name: string, providerID: unknown, fields = {}) {
  return {
    apiVersion: "machine.sapcloud.io/v1alpha1",
    kind: "Machine",
    metadata: { name, namespace: "default" },
    spec: { class: { name: "sample" }, providerID },
    status: { currentStatus: { phase: "Running" } },
    ...fields,
  };
}

function backdate({ servers, volumes, ports }: Cloud) {
  const createdAt = Date.now() - 3.5 * 86_400_000;
  for (const one of [...servers.values(), ...volumes.values()]) one.createdAt = createdAt;
  for (const port of ports.values()) port.created_at = new Date(createdAt).toISOString();
}

/** A running Machine, an orphan, and a volume that lost its server: all three days old. */
async function leakyCloud() {
  const { cloud, cwd, writes, manifests } = await cloudAndClass();
  const created = objects((await run("create live orphan gone -f class.yaml -o json", { cwd })).stdout);
  const { servers, volumes, ports } = cloud.state();
  const leaked = [...volumes.values()].find(({ name }) => name === "gone");
  Object.assign(leaked, { status: "available", attachment: undefined });
  for (const all of [servers, ports]) for (const { id, name } of all.values()) if (name === "gone") all.delete(id);
  backdate(cloud.state());
  const live = machine("live", created.find(({ name }) => name === "live").providerID);
  const list = (...items: object[]) => stringify({ apiVersion: "v1", kind: "List", items });
  const audit = (input: string, flags = "") => run(`audit -f class.yaml -f - ${flags}`, { cwd, input });
  return { cloud, cwd, writes, manifests, leaked, live, list, audit };
}

it("shows each part once, explains the findings, totals them and writes nothing", async () => {
  const { cloud, writes, leaked, live, list, audit } = await leakyCloud();
  const before = writes().length;
  const lost = machine("lost", `openstack:///RegionOne/${leaked.id}`);
  const { status, stdout, stderr } = await audit(
    `${list(live, lost)}---\n${formatManifests(cloud.sampleClass(), "b")}`,
  );
  expect([status, stderr, writes().length]).toEqual([1, "", before]);
  expect(stdout.replace(/[0-9a-f-]{36}/g, "ID").replace(/(?<=\S) +/g, " ")).toMatchInlineSnapshot(`
    "Classes default/sample, default/b
    KIND ID NAME SIZE AGE STATE VERDICT
    volume ID gone 50 GiB 3d available stays
    server ID live - 3d ACTIVE in-use
    volume ID live 50 GiB 3d in-use in-use
    port ID live 1 address 3d ACTIVE in-use
    server ID orphan - 3d ACTIVE swept
    volume ID orphan 50 GiB 3d in-use swept
    port ID orphan 1 address 3d ACTIVE swept

    stays: volume ID of gone
      nothing proves that it holds nobody's data.
      It may hold somebody's data: find out what it is, and when it was last used.
      look first: openstack --os-region-name=RegionOne volume show ID
      to delete: openstack --os-region-name=RegionOne volume delete ID

    swept: 3 parts of orphan
      no Machine has its name. The orphan collector deletes such a server with its parts, even if it runs.

    no-server: Machine lost, Running
      it has openstack:///RegionOne/ID, and the cloud has no such server.

    TOTAL PARTS VOLUMES GiB ADDRESSES
    swept 3 1 50 1
    in-use 3 1 50 1
    stays 1 1 50 0

    5 findings.
    "
  `);
});

it("prints one object a line", async () => {
  const { leaked, live, list, audit } = await leakyCloud();
  const lines = objects((await audit(list(live), "-o json")).stdout);
  expect(lines.find(({ id }) => id === leaked.id)).toEqual({
    type: "part",
    classes: ["default/sample"],
    ...{ kind: "volume", id: leaked.id, name: "gone", machine: "gone", state: "available" },
    createdAt: expect.stringMatching(/^\d{4}-.*Z$/),
    ...{ volumes: 1, gib: 50, addresses: 0 },
    ...{ verdict: "stays", finding: true, reason: "nothing proves that it holds nobody's data" },
    inspect: [`openstack --os-region-name=RegionOne volume show ${leaked.id}`],
    delete: `openstack --os-region-name=RegionOne volume delete ${leaked.id}`,
  });
  expect(lines.at(-1)).toMatchObject({
    type: "totals",
    findings: 4,
    failures: 0,
    verdicts: { swept: { parts: 3, volumes: 1, gib: 50, addresses: 1 }, stays: { parts: 1 } },
  });
});

it("exits with 0 where nothing has leaked, needs no user data, and tells no Machines from none", async () => {
  const { cloud, cwd } = await cloudAndClass();
  await run("create m -f class.yaml", { cwd });
  backdate(cloud.state());
  const sample = cloud.sampleClass();
  const input = formatManifests({ ...sample, secret: { ...sample.secret, userData: undefined } });
  const unsure = await run("audit -f -", { input });
  expect(unsure).toMatchObject({ status: 0, stderr: expect.stringContaining("the files hold no Machine") });
  expect(unsure.stdout).toContain("No findings, but not all is known");
  const sure = await run("audit -f - --zero-machines", { input });
  expect(sure).toMatchObject({ status: 1, stderr: "", stdout: expect.stringContaining("swept: 3 parts of m") });
});

it("goes on after a class that fails, and exits with 1", async () => {
  const { cloud, cwd } = await cloudAndClass();
  const sample = cloud.sampleClass();
  const rejected = formatManifests({ ...sample, secret: { ...sample.secret, password: "not-the-password" } }, "bad");
  const [, withoutSecret] = formatManifests(sample, "alone").split("---\n");
  const { providerID } = objects((await run("create m -f class.yaml -o json", { cwd })).stdout)[0];
  const input = [rejected, withoutSecret, stringify(machine("m", providerID))].join("---\n");
  const { status, stdout, stderr } = await run("audit -f - -f class.yaml -o json", { cwd, input });
  expect([status, stdout + stderr]).toEqual([1, expect.not.stringContaining("not-the-password")]);
  expect(objects(stdout).map(({ type, name, verdict, code }) => [type, name, verdict ?? code])).toEqual([
    ...Array(3).fill(["part", "m", "in-use"]),
    ["failure", "default/alone", "InvalidArgument"],
    ["failure", "default/bad", "Unauthenticated"],
    ["totals", undefined, undefined],
  ]);
  expect(await run("audit -f - -f class.yaml --class sample", { cwd, input })).toMatchObject({ status: 0, stderr: "" });
});

it("judges nothing that is newer than the file with the Machines, whatever the age of the others", async () => {
  const { cwd, live, list } = await leakyCloud();
  const audit = () => run("audit -f class.yaml -f machines.yaml", { cwd });
  writeFileSync(join(cwd, "machines.yaml"), `\uFEFF${list(live).replaceAll("\n", "\r\n")}`);
  utimesSync(join(cwd, "class.yaml"), 1, 1);
  expect((await audit()).stdout).toContain("4 findings.");
  utimesSync(join(cwd, "machines.yaml"), 1, 1);
  const { status, stdout } = await audit();
  expect([status, stdout]).toEqual([0, expect.stringContaining("unknown: 4 parts of gone, orphan")]);
  expect(stdout).toContain("No findings, but not all is known");
});

it("warns when a class from a live cluster has none of the files' Machines", async () => {
  const finalizers = "  finalizers: [machine.sapcloud.io/machine-controller-manager]\nprovider:";
  const { cwd } = await cloudAndClass((text) => text.replace("provider:", finalizers));
  const input = stringify(machine("m", "", { spec: { class: { name: "other" } } }));
  expect((await run("audit -f class.yaml -f -", { cwd, input })).stderr).toContain("sample has MCM's finalizer");
});

it("ignores Cluster API's Machines, and refuses one of MCM's that it cannot read", async () => {
  const { cwd } = await cloudAndClass();
  const audit = (...all: object[]) => run("audit -f class.yaml -f -", { cwd, input: JSON.stringify(all) });
  const foreign = machine("m", "", { apiVersion: "cluster.x-k8s.io/v1beta1" });
  expect((await audit(foreign)).stderr).toContain("the files hold no Machine");
  for (const [all, message] of [
    [[machine("m", ["a"])], "spec.providerID: must be a string"],
    [[machine("", "a")], "metadata.name: is required"],
    [[machine("m", "a"), machine("m", "b")], "with other content"],
    [[machine("m", "a", { status: { currentStatus: { preserveExpiryTime: "soon" } } })], "must be a time"],
  ] as const) {
    expect(await audit(...all)).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
  }
});

it("lets no name fake a line, or leave its word in a command", async () => {
  const { cwd, leaked } = await leakyCloud();
  leaked.name = "a'; echo $(id) `id`\n  to delete: b";
  const { stdout } = await run("audit -f class.yaml", { cwd });
  expect(stdout.match(/^ +to delete:/gm)).toHaveLength(1);
  const words = [leaked.name, "", "~", "*", "a b", "#c", "{a,b}", "=x", "!!", "\\"];
  const echoed = execFileSync("bash", ["-c", formatCommand(["printf", "%s\\0", ...words])], { encoding: "utf8" });
  expect(echoed.split("\0").slice(0, -1)).toEqual(words);
});
