import { expect, it } from "vitest";
import type { Vm } from "./api/vms.js";
import { type Element, typed } from "./api/xml.js";
import { foreignDisks, guessedMark } from "./disks.js";

const disk = (key: number, fileName: string, more = {}) =>
  typed("VirtualDisk", { key, backing: { fileName, uuid: "a" }, ...more });
const TEMPLATE = [disk(2000, "[ds] t/t.vmdk"), disk(2001, "[ds] t/t_1.vmdk")];

it.each([
  ["the recorded disk, wherever it is", disk(2000, "[ds2] elsewhere/x.vmdk"), "2000=a", 0],
  ["a disk at a recorded key, before the UUID is known", disk(2000, "[ds] node/node.vmdk"), "2000", 0],
  ["another disk in its place", disk(2000, "[ds] node/node.vmdk"), "2000=b", 1],
  ["a sibling's disk, which can have the template's UUID too", disk(2001, "[ds] node/node_1.vmdk"), "2000=a", 1],
  ["a first-class disk", disk(2000, "[ds] node/node.vmdk", { vDiskId: { id: "1" } }), "2000=a", 1],
  ["an ISO image", typed("VirtualCdrom", { backing: { fileName: "[ds] isos/a.iso" } }), "2000=a", 0],
])("judges %s", (_, device, mark, count) => {
  expect(foreignDisks([device], mark)).toHaveLength(count);
});

it.each<[string, Element, Element[] | undefined, number]>([
  ["the root disk", disk(2000, "[ds] node/node.vmdk"), undefined, 0],
  ["the root disk under a snapshot", disk(2000, "[ds] node/node-000001.vmdk"), undefined, 0],
  ["a disk that was moved in with the VM", disk(2001, "[ds] node/node_1.vmdk"), undefined, 1],
  ["a disk in a directory whose name starts alike", disk(2001, "[ds] node-2/node.vmdk"), TEMPLATE, 1],
  ["a disk on another datastore", disk(2001, "[ds2] node/node.vmdk"), TEMPLATE, 1],
  ["the template's second disk", disk(2001, "[ds] node/node_1.vmdk"), TEMPLATE, 0],
  ["a disk that the template lacks", disk(2002, "[ds] node/node_2.vmdk"), TEMPLATE, 1],
  ["a root disk that was moved out", disk(2000, "[ds2] node/node.vmdk"), TEMPLATE, 0],
])("without a record, judges %s", (_, device, template, count) => {
  const vm = { vmxPath: "[ds] node/node.vmx", devices: [device] } as Vm;
  expect(foreignDisks(vm.devices, guessedMark(vm, template))).toHaveLength(count);
});
