import { expect, it } from "vitest";
import type { VmSummary } from "./api/vms.js";
import { looksRenamed, machineOf, marksFor, uuidIn } from "./ownership.js";

const TAGS = { "mcm.gardener.cloud/cluster": "one", "kubernetes.io/role/node": "1" };
const OTHER = { ...TAGS, "mcm.gardener.cloud/cluster": "one-more" };

const owner = (tags: object, namespace = "default") => ({ tags, namespace });
const vm = (attributes: object, more = {}) =>
  ({ name: "vm", marks: {}, attributes: new Map(Object.entries(attributes)), ...more }) as VmSummary;

it.each([
  ["both forms, crossed", vm({ "kubernetes.io/cluster/one": "1", "mcm.gardener.cloud/role": "node" }), "vm"],
  ["the driver's marks alone", vm({}, { marks: marksFor(owner(TAGS), "machine") }), "machine"],
  ["no role", vm({ "kubernetes.io/cluster/one": "1" }), undefined],
  ["a cluster whose name starts alike", vm(OTHER), undefined],
  ["another cluster's marks over inherited attributes", vm(TAGS, { marks: marksFor(owner(OTHER), "vm") }), undefined],
  ["another namespace's marks", vm(TAGS, { marks: marksFor(owner(TAGS, "other"), "vm") }), undefined],
  ["marks without a namespace", vm({}, { marks: marksFor(owner(TAGS, ""), "vm") }), "vm"],
  ["the marks, on a template", vm(TAGS, { template: true }), undefined],
])("judges a VM with %s", (_, candidate, machine) => {
  expect(machineOf(candidate, owner(TAGS))).toBe(machine);
});

it("needs every cluster that a class names", () => {
  const tags = { ...TAGS, "kubernetes.io/cluster/shared": "1" };
  expect(machineOf(vm(tags), owner(tags))).toBe("vm");
  expect(machineOf(vm({ ...tags, ...OTHER }), owner(tags))).toBeUndefined();
});

it("finds the UUID in an ID with or without a region", () => {
  const uuid = "4200aaaa-0000-0000-0000-000000000000";
  const ids = [`vsphere://eu/${uuid}`, `vsphere:///${uuid}`, `vsphere://${uuid.toUpperCase()}`, ""];
  expect(ids.map(uuidIn)).toEqual([uuid, uuid, uuid, undefined]);
  for (const id of [`openstack:///eu/${uuid}`, "vsphere://eu/node"])
    expect(() => uuidIn(id)).toThrow("machine.providerID");
});

it.each([
  [
    "a long name that was cut short",
    "shoot--dev--one-worker-z1-5d8f7c9b6-x2k4q",
    "shoot--dev--one-worker-z1-5d8f7c",
    false,
  ],
  ["another long name", "shoot--dev--one-worker-z1-forensics-x2k4q", "shoot--dev--one-worker-z1-5d8f7c", true],
  ["a short name that the VM's begins with", "node-forensics", "node", true],
])("tells a renamed VM of upstream's by files with %s", (_, name, stem, isRenamed) => {
  expect(looksRenamed(vm(TAGS, { name, vmxPath: `[ds] ${stem}/${stem}.vmx` }))).toBe(isRenamed);
});
