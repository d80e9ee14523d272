/** Finds a service's address in the catalog that comes with a token. */
import * as z from "zod";
import { DriverError } from "../../../kit/index.js";
import { didYouMean } from "../../../support/nearest.js";

export type ServiceName = "nova" | "neutron" | "cinder";

/** The catalog's types for each service, and the API version that its address must hold. */
const SERVICES: Record<ServiceName, { types: string[]; version: string; accepted: RegExp }> = {
  nova: { types: ["compute"], version: "v2.1", accepted: /^v2/ },
  neutron: { types: ["network"], version: "v2.0", accepted: /^v2/ },
  cinder: { types: ["volumev3", "block-storage", "block-store", "volume"], version: "v3", accepted: /^v3/ },
};

export const catalogSchema = z.array(
  z.object({
    type: z.string(),
    endpoints: z.array(
      z.object({
        interface: z.string(),
        url: z.string(),
        region: z.string().nullish(),
        region_id: z.string().nullish(),
      }),
    ),
  }),
);

export type Catalog = z.output<typeof catalogSchema>;

export function findEndpoint(catalog: Catalog, service: ServiceName, region: string): string | undefined {
  const { types, version, accepted } = SERVICES[service];
  return catalog
    .filter(({ type }) => types.includes(type))
    .flatMap(({ endpoints }) => endpoints)
    .filter((one) => one.interface === "public" && [one.region, one.region_id].includes(region))
    .flatMap((endpoint) => {
      const url = endpoint.url.replace(/\/+$/, "");
      const [, found] = /[^/]\/(v\d[\d.]*)(\/|$)/.exec(url) ?? [];
      if (found === undefined) return `${url}/${version}`;
      return accepted.test(found) ? url : [];
    })[0];
}

/** Whether the catalog has Nova's older URL, `/v2`. It serves the same API, but silently ignores microversions. */
export function dropsMicroversions(catalog: Catalog, region: string): boolean {
  return /[^/]\/v2(\.0)?(\/|$)/.test(requireEndpoint(catalog, "nova", region));
}

export function requireEndpoint(catalog: Catalog, service: ServiceName, region: string): string {
  const url = findEndpoint(catalog, service, region);
  if (url) return url;
  const regions = new Set(
    catalog.flatMap(({ endpoints }) => endpoints.flatMap((one) => one.region_id ?? one.region ?? [])),
  );
  const hint = regions.has(region) ? "" : didYouMean(region, regions) || ` (there are: ${[...regions].join(", ")})`;
  const message = `the catalog has no public ${SERVICES[service].types[0]} endpoint in region "${region}"${hint}`;
  throw new DriverError("InvalidArgument", message);
}
