/** Bad input: one error names every faulty field, before any request. */
import { expect, it } from "vitest";
import { CLUSTER, type ClassChanges, failureOf, NOTHING, ROLE, startRig } from "../../../test/support/openstack-rig.js";

async function faultsOf(changes: ClassChanges, name = "m") {
  const rig = await startRig();
  const { code, message } = await failureOf(rig.pool(changes).create(name));
  expect([code, rig.sent()]).toEqual(["InvalidArgument", []]);
  return message;
}

const fieldsIn = (message: string) =>
  [...message.matchAll(/(?:^|; )(?:providerSpec\.spec\.)?(\S+): /g)].map(([, field]) => field).sort();

it("names the faults of name, spec, tags and Secret together", async () => {
  const spec = { region: 1, flavorName: undefined, flavourName: "x", imageName: "", rootDiskSize: -1 };
  const secret = { authURL: "keystone", password: undefined, userData: undefined, insecure: "yes" };
  expect(fieldsIn(await faultsOf({ spec, secret, tags: { "mcm-driver.root-disk": "later" } }, "M"))).toEqual([
    "flavorName",
    "flavourName",
    "imageID",
    "machine.name",
    "region",
    "rootDiskSize",
    "secret.authURL",
    "secret.insecure",
    "secret.password",
    "secret.userData",
    "tags.mcm-driver.root-disk",
  ]);
});

it.each([
  [{ spec: { networkID: null } }, ["networkID"]],
  [{ spec: { networks: [{ name: "a" }] } }, ["networks"]],
  [{ spec: { networkID: "", networks: [{ id: "a", name: "b" }, {}] } }, ["networks[0]", "networks[1]"]],
  [{ spec: { podNetworkCIDRs: [] } }, ["podNetworkCIDRs"]],
  [
    { spec: { podNetworkCIDRs: ["10.0.0.0/8", "10.0.0.0/33"], podNetworkCidr: "pods" } },
    ["podNetworkCIDRs[1]", "podNetworkCidr"],
  ],
  [
    { spec: { rootDiskSize: "50Gi", useConfigDrive: "true", securityGroups: "a" } },
    ["rootDiskSize", "securityGroups", "useConfigDrive"],
  ],
  [{ spec: { rootDiskSize: 1.5, imageName: undefined } }, ["imageID", "rootDiskSize"]],
  [{ spec: { tags: undefined } }, ["tags"]],
  [{ tags: { [CLUSTER]: undefined, [ROLE]: undefined, count: 1 } }, ["tags", "tags", "tags.count"]],
  [{ tags: { "a/b": "x", long: "x".repeat(256) } }, ["tags.a/b", "tags.long"]],
  [
    { tags: { "mcm-driver.volume-zone": "", "mcm-driver.rootdisk": "x" } },
    ["tags.mcm-driver.rootdisk", "tags.mcm-driver.volume-zone"],
  ],
  [
    { secret: { username: " ", domainName: "", tenantName: "" } },
    ["secret.domainName", "secret.tenantName", "secret.username"],
  ],
  [{ secret: { applicationCredentialSecret: "x" } }, ["secret.applicationCredentialID", "secret.password"]],
  [
    { secret: { caCert: "/etc/ca.pem", clientCert: "-----BEGIN CERTIFICATE-----" } },
    ["secret.caCert", "secret.clientKey"],
  ],
  [{ secret: { userData: "#".repeat(49_150) } }, ["secret.userData"]],
])("names the fields of bad class %#", async (changes, fields) => {
  expect(fieldsIn(await faultsOf(changes))).toEqual(fields);
});

const MANY = Array.from({ length: 2000 }, (_, index) => `unknown-${index}`);

it.each<[string, ClassChanges]>([
  ["securityGroups", { spec: { securityGroups: MANY } }],
  ["subnetIDs", { spec: { subnetIDs: MANY } }],
  ["networks", { spec: { networkID: null, networks: MANY.map((name) => ({ name, podNetwork: true })) } }],
  ["tags.mcm-driver.fallback-flavors", { tags: { "mcm-driver.fallback-flavors": MANY.slice(0, 5).join() } }],
])("refuses too many %s with no request, and still serves status, list and delete", async (field, changes) => {
  const rig = await startRig();
  const { providerId } = await rig.pool().create("m");
  rig.forgetRequests();
  const pool = rig.pool(changes);
  const { code, message } = await failureOf(pool.create("other"));
  expect([code, fieldsIn(message)]).toEqual(["InvalidArgument", [field]]);
  expect(message).toMatch(/at most \d+ /);
  expect(rig.sent()).toEqual([]);

  expect(await pool.status("m")).toMatchObject({ providerId });
  expect(await pool.list()).toMatchObject([{ providerId }]);
  expect(rig.sent().length).toBeLessThan(10);
  await pool.deleteOwn("m", providerId);
  expect(rig.cloud.inventory()).toEqual(NOTHING);
});

it("does not quote a password in authURL", async () => {
  expect(await faultsOf({ secret: { authURL: "https://demo:hush@keystone.test" } })).toMatch(
    /^secret.authURL(?!.*hush)/,
  );
});

it("names every field that the cloud does not know, before any write", async () => {
  const rig = await startRig();
  const wrong = { flavorName: "x", imageName: "x", keyName: "x", availabilityZone: "x", rootDiskType: "x" };
  const spec = { ...wrong, serverGroupID: "x", securityGroups: ["lab-sg", "x"], subnetIDs: ["x"] };
  const { code, message } = await failureOf(rig.pool({ spec }).create("m"));
  expect([code, rig.writes()]).toEqual(["InvalidArgument", []]);
  expect(fieldsIn(message)).toEqual(
    [...Object.keys(wrong), "serverGroupID", "securityGroups[1]", "subnetIDs[0]"].sort(),
  );
});

it("refuses a name that two images have, and takes no other letter case for it", async () => {
  const rig = await startRig();
  const { images } = rig.cloud.state();
  images.push({ ...images[0], id: "twin" }, { ...images[0], id: "upper", name: "LAB-IMAGE" });
  const { message } = await failureOf(rig.pool().create("m"));
  expect(message).toContain('more than one image is named "lab-image"');
  expect(message).not.toContain("upper");
});

it("deletes nothing for a class without the cluster's key", async () => {
  const rig = await startRig();
  const pool = rig.pool({ tags: { [CLUSTER]: undefined } });
  for (const call of [pool.delete("m"), pool.list()].map(failureOf)) expect((await call).code).toBe("InvalidArgument");
  expect(rig.sent()).toEqual([]);
});
