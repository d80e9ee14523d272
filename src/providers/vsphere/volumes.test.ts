import { expect, it } from "vitest";
import type { Vm } from "./api/vms.js";
import { type Element, typed } from "./api/xml.js";
import { volumesOf } from "./volumes.js";

const disk = (fileName: string, more = {}) => typed("VirtualDisk", { backing: { fileName }, ...more });
const vmWith = (device: Element, vmxPath = "[ds] node/node.vmx") =>
  ({ readable: true, vmxPath, devices: [device] }) as Vm;

it.each([
  ["the root disk", vmWith(disk("[ds] node/node.vmdk")), 0],
  ["an ISO image", vmWith(typed("VirtualCdrom", { backing: { fileName: "[ds] isos/a.iso" } })), 0],
  ["a first-class disk that was moved in with the VM", vmWith(disk("[ds] node/a.vmdk", { vDiskId: { id: "1" } })), 1],
  ["a disk in a directory whose name starts alike", vmWith(disk("[ds] node-2/a.vmdk")), 1],
  ["a disk on another datastore", vmWith(disk("[ds2] node/a.vmdk")), 1],
  ["a disk of a VM whose directory is unknown", vmWith(disk("[ds] a.vmdk"), ""), 1],
])("counts %s", (_, vm, count) => {
  expect(volumesOf(vm)).toHaveLength(count);
});
