import { expect, it } from "vitest";
import { stackit } from "./entry.js";

it.each([
  [{ csi: { driver: "block-storage.csi.stackit.cloud", volumeHandle: "v-1" } }, "v-1"],
  [{ csi: { driver: "cinder.csi.openstack.org", volumeHandle: "v-2" } }, "v-2"],
  [{ csi: { driver: "nfs.csi.k8s.io", volumeHandle: "v-3" } }, undefined],
  [{ hostPath: { path: "/data" } }, undefined],
])("gives the volume ID of %j", (pvSpec, id) => {
  expect(stackit.volumeID(pvSpec, true)).toBe(id);
});
