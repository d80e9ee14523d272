import { expect, it } from "vitest";
import { findEndpoint, requireEndpoint } from "./catalog.js";

const entry = (type: string, path: string, fields = {}) => ({
  type,
  endpoints: [{ interface: "public", region: "one", url: `https://cloud.test${path}`, ...fields }],
});

it.each([
  ["nova", [entry("compute", "/v2.1/project/")], "/v2.1/project"],
  ["nova", [entry("compute", "/compute")], "/compute/v2.1"],
  ["neutron", [entry("network", "/")], "/v2.0"],
  ["neutron", [entry("network", "/v2.0")], "/v2.0"],
  ["cinder", [entry("volume", "/v1/p"), entry("volumev2", "/v2/p"), entry("block-storage", "/v3/p")], "/v3/p"],
  ["nova", [entry("compute", "/a", { interface: "internal" }), entry("compute", "/b")], "/b/v2.1"],
  [
    "nova",
    [entry("compute", "/a", { region: "two" }), entry("compute", "/b", { region: null, region_id: "one" })],
    "/b/v2.1",
  ],
])("finds %s in catalog %#", (service, catalog, path) => {
  expect(findEndpoint(catalog, service, "one")).toBe(`https://cloud.test${path}`);
});

it("names the regions that there are", () => {
  expect(() => requireEndpoint([entry("compute", "")], "nova", "europe")).toThrow('"europe" (there are: one)');
});
