import { expect, it } from "vitest";
import type { VmSummary } from "./api/vms.js";
import { machineOf, marksFor, uuidIn } from "./ownership.js";

const TAGS = { "mcm.gardener.cloud/cluster": "one", "kubernetes.io/role/node": "1" };
const OTHER = { ...TAGS, "mcm.gardener.cloud/cluster": "one-more" };

const vm = (attributes: object, more = {}) =>
  ({ name: "vm", marks: {}, attributes: new Map(Object.entries(attributes)), ...more }) as VmSummary;

it.each([
  ["both forms, crossed", vm({ "kubernetes.io/cluster/one": "1", "mcm.gardener.cloud/role": "node" }), "vm"],
  ["the driver's marks alone", vm({}, { marks: marksFor(TAGS, "machine") }), "machine"],
  ["no role", vm({ "kubernetes.io/cluster/one": "1" }), undefined],
  ["a cluster whose name starts alike", vm(OTHER), undefined],
  ["another cluster's marks over inherited attributes", vm(TAGS, { marks: marksFor(OTHER, "vm") }), undefined],
  ["the marks, on a template", vm(TAGS, { template: true }), undefined],
])("judges a VM with %s", (_, candidate, machine) => {
  expect(machineOf(candidate, TAGS)).toBe(machine);
});

it("needs every cluster that a class names", () => {
  const tags = { ...TAGS, "kubernetes.io/cluster/shared": "1" };
  expect(machineOf(vm(tags), tags)).toBe("vm");
  expect(machineOf(vm({ ...tags, ...OTHER }), tags)).toBeUndefined();
});

it("finds the UUID in an ID with or without a region", () => {
  const ids = ["vsphere://eu/42-ab", "vsphere:///42-ab", "vsphere://42-ab", "openstack:///eu/42-ab", ""];
  expect(ids.map(uuidIn)).toEqual(["42-ab", "42-ab", "42-ab", undefined, undefined]);
});
