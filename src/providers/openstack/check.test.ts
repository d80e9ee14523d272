import { expect, it } from "vitest";
import { type ClassChanges, novaError, type Rig, startRig } from "../../../test/support/openstack-rig.js";

/** The findings that are not "ok", as "level field". */
async function complaints(rig: Rig, changes: ClassChanges = {}) {
  const findings = await rig.pool(changes).check();
  expect(rig.writes()).toEqual([]);
  return findings
    .filter(({ level }) => level !== "ok")
    .map(({ level, path }) => `${level} ${path.slice(2).join(".") || path}`.trim());
}

const roomOf = async (rig: Rig, changes = {}) => (await rig.pool(changes).check()).find(({ room }) => room >= 0);

it("proves the login and each name of a right class", async () => {
  const rig = await startRig();
  const findings = await rig.pool().check();
  expect(findings.filter(({ level }) => level !== "ok")).toEqual([]);
  expect(findings.map(({ path }) => path[2] ?? path.join("."))).toEqual(
    expect.arrayContaining([
      "secret",
      "flavorName",
      "imageName",
      "keyName",
      "networkID",
      "subnetIDs",
      "securityGroups",
      "rootDiskType",
      "availabilityZone",
      "secret.userData",
    ]),
  );
  expect(findings.at(-1)).toEqual({ level: "ok", path: [], message: "no quota limits this class" });
});

it("reports every wrong name in one run", async () => {
  const spec = { imageName: "x", flavorName: "x", keyName: "x", securityGroups: ["lab-sg", "x"] };
  expect((await complaints(await startRig(), { spec })).sort()).toEqual([
    "fault flavorName",
    "fault imageName",
    "fault keyName",
    "fault securityGroups.1",
  ]);
});

it.each([
  ["a wrong password", { secret: { password: "wrong" } }, () => {}, "fault secret"],
  ["a wrong region", { spec: { region: "RegionTwo" } }, () => {}, "fault region"],
  ["a type with no size", { spec: { rootDiskSize: 0 } }, () => {}, "warning rootDiskType"],
  [
    "a disk too small for the image",
    {},
    ({ images }) => Object.assign(images[0], { min_disk: 51 }),
    "fault rootDiskSize",
  ],
  ["an image that is not ready", {}, ({ images }) => Object.assign(images[0], { status: "queued" }), "fault imageName"],
  [
    "a zone that Cinder lacks",
    {},
    (cloud) => Object.assign(cloud, { volumeZones: ["nova"] }),
    "warning availabilityZone",
  ],
])("reports %s", async (_, changes, change, complaint) => {
  const rig = await startRig();
  change(rig.cloud.state());
  expect(await complaints(rig, changes)).toEqual([complaint]);
});

it("only warns of what the user may not read and a create does not need", async () => {
  const rig = await startRig();
  rig.on(/os-keypairs|\/compute\/.*limits/, novaError(403, "forbidden", "Policy doesn't allow it."));
  expect(await complaints(rig)).toEqual(["warning keyName", "warning"]);
  expect(await rig.pool().create("m")).toMatchObject({ nodeName: "m" });
});

it("does not trust a name that a create has remembered", async () => {
  const rig = await startRig();
  await rig.pool().create("m");
  rig.cloud.state().keyPairs = [];
  rig.forgetRequests();
  expect(await complaints(rig)).toEqual(["fault keyName"]);
});

it.each([
  ["instances", 4, 3],
  ["cores", 3, 2],
  ["ram", 2047, 2],
  ["volumes", 8, 7],
  ["gigabytes", 149, 1],
  ["port", 0, 0],
  ["server_group_members", 6, 5],
])("finds, beside one machine, room under a quota of %s of %d for %d more", async (name, limit, room) => {
  const rig = await startRig();
  const changes = { spec: { serverGroupID: rig.env.serverGroup.id } };
  await rig.pool(changes).create("m");
  rig.cloud.quota("instances", 100);
  rig.cloud.quota(name, limit);
  const level = room > 0 ? "ok" : "warning";
  expect(await roomOf(rig, changes)).toMatchObject({ room, level, message: expect.stringContaining(name) });
});

it("counts no volume against a class that boots from the image", async () => {
  const rig = await startRig();
  rig.cloud.quota("volumes", 0);
  expect(await roomOf(rig, { spec: { rootDiskSize: undefined } })).toBeUndefined();
});
