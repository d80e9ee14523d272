import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { startRig } from "../../../test/proxmox/rig.js";
import { type Finding, formatFault } from "../../kit/index.js";
import { GIB } from "../../support/units.js";

const lines = (findings: Finding[], level: Finding["level"]) =>
  findings.filter((one) => one.level === level).map(formatFault);
const roomOf = (findings: Finding[]) => findings.find(({ room }) => room !== undefined)?.room;

/** The ACL that the guide's pveum commands make: the first block of them, or all. */
function documentedAcl(which: "least" | "all" = "least") {
  const guide = readFileSync("docs/proxmox-guide.md", "utf8").replace(/\\\n/g, "");
  const manual = which === "all" ? guide : guide.slice(0, guide.indexOf("pveum user token add"));
  const roles = Object.fromEntries(
    [...manual.matchAll(/^pveum role add (\w+) +--privs "(.+)"/gm)].map(([, role, list]) => [role, list.split(/\s+/)]),
  );
  return Object.fromEntries(
    [...manual.matchAll(/^pveum acl modify (\S+) .* --roles (\w+)/gm)].map(([, path, role]) => [
      path,
      [...roles[role]],
    ]),
  );
}

describe("check", () => {
  it("passes a right class with reads only", async () => {
    const { check, classWith, record } = await startRig();
    const { writes } = record();
    const findings = await check(classWith({ cpuType: "host" }));
    expect(findings.filter(({ level }) => level !== "ok")).toEqual([]);
    expect(lines(findings, "ok")).toEqual(
      expect.arrayContaining([
        "secret: logged in to Proxmox VE 9.1.1",
        "providerSpec.template: template 9000 is on node pve1",
        "secret.userData: 51 bytes",
      ]),
    );
    expect(writes()).toEqual([]);
  });

  it("reports every wrong name in one run", async () => {
    const { check, classWith, access } = await startRig();
    access.acl["/"] = Object.values(access.acl).flat();
    access.acl["/vms"] = access.acl["/"];
    const wrong = {
      template: { name: "gardenlinx" },
      nodes: ["pve1", "pve9"],
      isoStorage: "mcm-is",
      pool: "k8",
      cpuType: "hots",
      networks: [{ bridge: "vmbr9" }],
    };
    const faults = lines(await check(classWith(wrong)), "fault");
    expect(faults.map((line) => line.split(":")[0])).toEqual(
      ["template.name", "nodes[1]", "isoStorage", "pool", "networks[0].bridge", "cpuType"].map(
        (field) => `providerSpec.${field}`,
      ),
    );
    expect(faults[3]).toContain('did you mean "k8s"');
  });

  it("reports a wrong login as one fault", async () => {
    const { check, classWith } = await startRig();
    expect(lines(await check(classWith({}, { tokenSecret: "wrong" })), "fault")).toEqual([
      expect.stringMatching(/^secret: Authentication failed/),
    ]);
  });

  it("warns of a node that is offline", async () => {
    const { check, node } = await startRig();
    node("pve3").online = false;
    const findings = await check();
    expect(lines(findings, "warning")).toEqual(["providerSpec.nodes: node pve3 is offline"]);
    expect(roomOf(findings)).toBe(120);
  });

  it("warns of a template with no serial port, if its disk is to grow", async () => {
    const { complaints, classWith, template } = await startRig();
    delete template().serial0;
    expect(await complaints()).toEqual([expect.stringMatching(/^warning: .*qm set 9000 --serial0 socket/)]);
    expect(await complaints(classWith({ rootDisk: { sizeGiB: 4 } }))).toEqual([]);
  });

  it("counts the room that memory, storage and the VMID range leave, and exactly so many creates succeed", async () => {
    const { check, create, classWith, cluster } = await startRig();
    expect(roomOf(await check())).toBe(180);
    expect(roomOf(await check(classWith({ vmidRange: { start: 8998, end: 9002 } })))).toBe(4);
    expect(roomOf(await check(classWith({ rootDisk: { sizeGiB: 2000 } })))).toBe(9);

    for (const node of cluster().nodes) node.memoryBytes = 7 * GIB;
    cluster().sample();
    expect(roomOf(await check())).toBe(3);
    const ends = await Promise.allSettled(["a", "b", "c", "d"].map((name) => create(name)));
    expect(ends.filter(({ status }) => status === "fulfilled")).toHaveLength(3);
    expect(lines(await check(), "warning")).toEqual([expect.stringContaining("room for 0 more")]);
  });
});

describe("the manual's privileges", () => {
  it("are the simulator's, on which every other test runs", async () => {
    const { access } = await startRig();
    const sorted = (acl: Record<string, string[]>) =>
      Object.fromEntries(Object.entries(acl).map(([path, list]) => [path, list.toSorted()]));
    expect(sorted(documentedAcl())).toEqual(sorted(access.acl));
  });

  const further = Object.entries(documentedAcl("all")).filter(([path]) => !(path in documentedAcl()));
  it.each([["", []], ...further])(
    "serve a class with every feature, unless this is left out: %s",
    async (path, [privilege]) => {
      const { complaints, create, remove, classWith, access, cluster } = await startRig();
      access.acl = documentedAcl("all");
      if (path) access.acl[path] = access.acl[path].filter((one) => one !== privilege);
      for (const storage of cluster().storages) storage.shared = true;
      cluster().pciMappings.gpu = ["pve1", "pve2", "pve3"].map((node) => ({ node, path: "0000:01:00" }));
      const machineClass = classWith({
        networks: [{ bridge: "vmbr0", queues: 2 }, { bridge: "vmbr1" }],
        dataDisks: [{ sizeGiB: 1, storage: "local-lvm" }],
        pciDevices: [{ mapping: "gpu" }],
        ha: true,
        startOnBoot: true,
        vmTags: ["team-a"],
      });
      const found = (await complaints(machineClass)).join("\n");
      const outcome = await create("m-1", machineClass)
        .then(() => remove("m-1"))
        .then(() => "", String);
      const expected = path ? expect.stringContaining(privilege) : "";
      expect([found, outcome]).toEqual([expected, expected]);
    },
  );

  // These serve only the addresses, `check` and the move of a waiting VM.
  const OPTIONAL = ["VM.GuestAgent.Audit", "Pool.Audit", "VM.Migrate"];
  const grants = Object.entries(documentedAcl()).flatMap(([path, privileges]) =>
    privileges.map((privilege) => [privilege, path]),
  );

  it.each(grants)("without %s on %s, check and the call that needs it name it", async (privilege, path) => {
    const { check, create, remove, access } = await startRig();
    access.acl[path] = access.acl[path].filter((one) => one !== privilege);
    // On the template, VM.Audit only repeats what the entry for its VM.Clone would take away.
    const named = path === "/vms/9000" && privilege === "VM.Audit" ? "the cluster has no template" : privilege;
    const findings = (await check()).filter(({ level }) => level !== "ok");
    expect(findings.map(({ message }) => message).join("\n")).toContain(named);
    if (OPTIONAL.includes(privilege)) return;

    const failure = await create("m-1")
      .then(() => remove("m-1"))
      .catch((error) => error);
    expect(failure).toMatchObject({
      message: expect.stringContaining(named),
      ...(named === privilege && { code: "PermissionDenied" }),
    });
  });
});
