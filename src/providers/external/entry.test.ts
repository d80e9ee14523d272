import { expect, it, vi } from "vitest";
import { providers } from "../../cli/registry.js";
import { external } from "./entry.js";

const loadClient = vi.hoisted(() => vi.fn(() => ({})));
vi.mock("@kubernetes/client-node", () => loadClient());

it("is the only provider that loads the Kubernetes client, and only when it is used", async () => {
  await Promise.all(providers.filter((entry) => entry !== external).map((entry) => entry.load()));
  expect(loadClient).not.toHaveBeenCalled();
  await external.load();
  expect(loadClient).toHaveBeenCalled();
});

it("counts any CSI volume as its own, but only once it is in use", () => {
  const pvSpec = { csi: { driver: "nfs.csi.k8s.io", volumeHandle: "v-1" } };
  expect([external.volumeID(pvSpec, true), external.volumeID(pvSpec, false)]).toEqual(["v-1", undefined]);
});
