import { expect, it } from "vitest";
import { formatFault } from "../../kit/index.js";
import { vsphere } from "./entry.js";
import { readCredentials } from "./secret.js";

const vsphereModule = await vsphere.load();

const SPEC = {
  templateVM: "t",
  computeCluster: "c",
  datastore: "d",
  network: "n",
  tags: { "kubernetes.io/cluster/one": "1", "mcm.gardener.cloud/role": "node" },
};
const SECRET = { vsphereHost: "vc.example.com", vsphereUsername: "u", vspherePassword: "p", userData: "#" };

function input(spec: object, secret: Record<string, string> = {}) {
  const entries = Object.entries({ ...SECRET, ...secret }).map(([key, value]) => [key, Buffer.from(value)]);
  return { machineClass: { name: "", namespace: "" }, spec: { ...SPEC, ...spec }, secret: Object.fromEntries(entries) };
}

const faults = (spec: object, secret = {}, name = "node") =>
  vsphereModule.validate(input(spec, secret), name).map(formatFault);

it("accepts what upstream's decoder does: empty values, zeros and another letter case", () => {
  expect(faults({ region: "", folder: "", vapp: null, numCpus: 0, switchUUID: "50 1a", numCPUs: 2 })).toEqual([]);
});

it("names every wrong field at once", () => {
  const spec = { computeCluster: "", datastore: undefined, memory: "4Gi", netwrk: "n", tags: { a: 1 } };
  expect(faults(spec).sort()).toEqual([
    "providerSpec.computeCluster: is required, unless resourcePool or hostSystem is set",
    "providerSpec.datastore: is required, unless datastoreCluster is set",
    "providerSpec.memory: must be a number",
    'providerSpec.netwrk: is not a known field (did you mean "network"?)',
    "providerSpec.tags.a: must be a string, not a number: put the value in quotes",
    expect.stringMatching(/^providerSpec.tags: must name the cluster/),
    expect.stringMatching(/^providerSpec.tags: must name the role/),
  ]);
});

it.each([
  [{ extraConfig: { "MCM-driver.cluster": "x" } }, {}, /^providerSpec.extraConfig.*must not start with/],
  [{ network: "a\u0000" }, {}, /^providerSpec.network: must not hold control/],
  [{ systemDisk: { size: 0 } }, {}, /^providerSpec.systemDisk.size/],
  [{ tags: undefined }, {}, /^providerSpec.tags: is required/],
  [{}, { userData: "" }, /^secret.userData: is required/],
  [{}, { caCert: "AAAA" }, /^secret.caCert: .*PEM/],
  [{}, { vsphereHost: "http://vc.example.com" }, /^secret.vsphereHost/],
  [{}, { vsphereHost: "user:secret@vc.example.com" }, /^secret.vsphereHost/],
  [{}, { vsphereHost: "vc.example.com/ui" }, /^secret.vsphereHost/],
])("refuses %j with the Secret %j", (spec, secret, message) => {
  expect(faults(spec, secret)).toEqual([expect.stringMatching(message)]);
});

it("takes 64 tags and no more, as each costs a request", () => {
  const more = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, at) => [`tag-${at}`, "x"]));
  expect(faults({ tags: { ...SPEC.tags, ...more(62) } })).toEqual([]);
  expect(faults({ tags: { ...SPEC.tags, ...more(63) } })).toEqual(["providerSpec.tags: must have at most 64 entries"]);
});

it("refuses a name that a VM cannot have", () => {
  expect(faults({}, {}, "a".repeat(80))).toEqual([]);
  expect(faults({}, {}, "a".repeat(81))).toEqual([expect.stringMatching(/^machine.name/)]);
});

it.each([
  ["vc.example.com\n", "https://vc.example.com/sdk"],
  ["[2001:db8::1]:8443", "https://[2001:db8::1]:8443/sdk"],
  ["https://VC.example.com/sdk", "https://vc.example.com/sdk"],
  ["http://127.0.0.1:8989", "http://127.0.0.1:8989/sdk"],
])("reads the host %j", (vsphereHost, url) => {
  expect(readCredentials(input({}, { vsphereHost })).url).toBe(url);
});

it("knows the volumes of the CSI driver and of the in-tree plug-in, and no others", () => {
  const specs = [
    { csi: { driver: "csi.vsphere.vmware.com", volumeHandle: "1f3a" } },
    { vsphereVolume: { volumePath: "[ds] kubevols/a.vmdk" } },
    { csi: { driver: "cinder.csi.openstack.org", volumeHandle: "1f3a" } },
  ];
  expect(specs.map((spec) => vsphere.volumeID(spec, true))).toEqual(["1f3a", "[ds] kubevols/a.vmdk", undefined]);
});

it("takes another vCenter or datacenter for another cloud, and no other login", () => {
  const cloudOf = (spec: object, secret = {}) => vsphereModule.cloudOf(input(spec, secret), {});
  expect(cloudOf({ datastore: "other" }, { vsphereUsername: "other" })).toBe(cloudOf({}));
  expect([cloudOf({ datacenter: "other" }), cloudOf({}, { vsphereHost: "other.example.com" })]).not.toContain(
    cloudOf({}),
  );
});
