/** The providerSpec, field for field upstream's. As there, null and an empty string count as absent. */
import { isIP } from "node:net";
import * as z from "zod";
import type { FieldPath } from "../../kit/index.js";
import { acrossFields, listUpTo, wholeNumber } from "../shared/fields.js";
import { keyFaults, keysOf } from "./ownership.js";

export const ROOT_DISK_TAG = "mcm-driver.root-disk";
export const VOLUME_ZONE_TAG = "mcm-driver.volume-zone";
export const FALLBACK_TAG = "mcm-driver.fallback-flavors";

const MAX_FALLBACKS = 4;
/** For each list whose entries are looked up in the cloud. */
const MAX_ENTRIES = 50;
/** A worker's label is a Kubernetes label, whose value has no comma, and only signs that flavors' names have too. */
const FALLBACK_SEPARATOR = /,|_or_/;

export const tagSchemas = {
  [ROOT_DISK_TAG]: z
    .literal("with-server")
    .describe("Nova makes the typed root volume after it has found a host, so a shortage creates no volume."),
  [VOLUME_ZONE_TAG]: z
    .string()
    .min(1)
    .describe("The Cinder zone of the root volume, or `none` to let Cinder choose. Default: `availabilityZone`."),
  [FALLBACK_TAG]: z
    .string()
    .refine((list) => namesIn(list).length <= MAX_FALLBACKS, `must list at most ${MAX_FALLBACKS} flavors`)
    .describe(
      "Up to four flavors to try in turn when no host fits `flavorName`, none with fewer cores or less memory. Separate them with commas, or with `_or_` in a worker's label.",
    ),
};

const name = z.string().max(255, "must be at most 255 characters");
const cidr = name.refine(isAddressRange, "must be an address range such as 100.96.0.0/11");

const hasMarks = acrossFields((tags, refuse) => {
  for (const message of keyFaults(tags)) refuse(message);
});

const hasAlternatives = acrossFields((spec, refuse) => {
  const has = (field: string): boolean => [spec[field]].flat().some(Boolean);
  if (!has("imageID") && !has("imageName")) refuse("is required, or else imageName", "imageID");
  if (!has("networkID") && !has("networks")) refuse("is required, or else networks", "networkID");
  if (has("networkID") && has("networks")) refuse("must not be set beside networkID", "networks");
  if (!has("podNetworkCIDRs") && !has("podNetworkCidr"))
    refuse("is required, or else podNetworkCidr", "podNetworkCIDRs");
});

const tags = z
  .record(
    z.string().regex(/^[a-zA-Z0-9_:. -]{1,255}$/, "is not a valid key: use 1 to 255 of a-z A-Z 0-9 - _ : . and space"),
    name.nullable(),
  )
  .check(hasMarks);

const network = z
  .strictObject({
    id: name.nullish().describe("The network's ID."),
    name: name.nullish().describe("The network's name, in place of `id`."),
    podNetwork: z.boolean().nullish().describe("Whether pod traffic is allowed on this interface."),
  })
  .refine((one) => !one.id !== !one.name, "needs exactly one of id and name");

const machineSpec = z
  .strictObject({
    region: name.min(1).describe("Picks the catalog's endpoints, and is part of the provider ID."),
    availabilityZone: name.min(1).describe("The zone of the server, and of a typed root volume."),
    flavorName: name.min(1).describe("The flavor's exact name."),
    keyName: name.min(1).describe("The Nova key pair."),
    imageID: name.nullish().describe("The image's ID. It wins over `imageName`; one of the two is required."),
    imageName: name.nullish().describe("The name of exactly one image."),
    securityGroups: listUpTo(MAX_ENTRIES, name.min(1))
      .nullish()
      .describe(`Names of up to ${MAX_ENTRIES} security groups.`),
    tags: tags.describe(
      "Metadata of server and volume. One key must contain `kubernetes.io-cluster-` and one `kubernetes.io-role-`.",
    ),
    networkID: name.nullish().describe("The network of the one interface. Either this or `networks` is required."),
    subnetIDs: listUpTo(MAX_ENTRIES, name.min(1))
      .nullish()
      .describe(`With \`networkID\`: up to ${MAX_ENTRIES} subnets. The port gets one address in each.`),
    subnetID: name.nullish().describe("Deprecated. Added to `subnetIDs`."),
    networks: listUpTo(MAX_ENTRIES, network)
      .nullish()
      .describe(`Up to ${MAX_ENTRIES} networks, with one interface each, in this order.`),
    podNetworkCIDRs: z.array(cidr.min(1)).nullish().describe("Pod ranges, allowed on the pod network's port."),
    podNetworkCidr: cidr.nullish().describe("Deprecated. Added to `podNetworkCIDRs`; one of the two is required."),
    rootDiskSize: wholeNumber()
      .min(0, "must not be negative")
      .nullish()
      .describe("In GiB. Above 0: boot from a volume."),
    rootDiskType: name.nullish().describe("The root volume's type. It has no effect without `rootDiskSize`."),
    useConfigDrive: z.boolean().nullish().describe("Whether the user data also comes on a config drive."),
    serverGroupID: name.nullish().describe("The ID of a server group to join."),
  })
  .check(hasAlternatives);

export const specSchema = z.strictObject({
  apiVersion: z.literal("openstack.machine.gardener.cloud/v1alpha1"),
  kind: z.literal("MachineProviderConfig"),
  spec: machineSpec,
});

/** Only region and marks are required. */
export const basicsSchema = z
  .object({
    spec: z.object({
      region: name.min(1),
      tags: z.record(z.string(), z.unknown()).check(hasMarks),
      networkID: name.nullish().catch(undefined),
      subnetIDs: z.array(name).nullish().catch(undefined),
      subnetID: name.nullish().catch(undefined),
      networks: listUpTo(MAX_ENTRIES, network).nullish().catch(undefined),
      podNetworkCIDRs: z.array(cidr).nullish().catch(undefined),
      podNetworkCidr: cidr.nullish().catch(undefined),
      rootDiskSize: wholeNumber().nullish().catch(undefined),
      rootDiskType: name.nullish().catch(undefined),
    }),
  })
  .transform(({ spec }) => ({ ...spec, ...keysOf(spec.tags) }));

export type Spec = z.output<typeof machineSpec>;
export type Basics = z.output<typeof basicsSchema>;

export function podRanges({ podNetworkCIDRs, podNetworkCidr }: Basics | Spec): string[] {
  return unite(podNetworkCIDRs, podNetworkCidr);
}

/** Empty when Nova makes the ports. */
export function subnetsOf({ networkID, subnetIDs, subnetID }: Basics | Spec): string[] {
  return networkID ? unite(subnetIDs, subnetID) : [];
}

/** Upstream deletes a root volume only for a class with size and type, so the driver makes one for no other. */
export function rootDiskOf(spec: Basics | Spec): "image" | "by-nova" | "typed-by-nova" | "by-driver" {
  if (!spec.rootDiskSize) return "image";
  if (!spec.rootDiskType) return "by-nova";
  return spec.tags[ROOT_DISK_TAG] ? "typed-by-nova" : "by-driver";
}

export function volumeZoneOf({ tags, availabilityZone }: Spec): string | undefined {
  const zone = tags[VOLUME_ZONE_TAG] ?? availabilityZone;
  return zone.toLowerCase() === "none" ? undefined : zone;
}

export function fallbacksOf({ tags, flavorName }: Spec): string[] {
  return namesIn(tags[FALLBACK_TAG] ?? "").filter((one) => one !== flavorName);
}

export function field(...path: FieldPath): FieldPath {
  return ["providerSpec", "spec", ...path];
}

export function metadataOf({ tags }: Spec): Record<string, string> {
  return Object.fromEntries(Object.entries(tags).map(([key, value]) => [key, value ?? ""]));
}

function namesIn(list: string): string[] {
  return [...new Set(list.split(FALLBACK_SEPARATOR).map((one) => one.trim()))].filter(Boolean);
}

function unite(list: string[] | null | undefined, one: string | null | undefined): string[] {
  return [...new Set([...(list ?? []), one ?? ""])].filter(Boolean).sort();
}

function isAddressRange(text: string): boolean {
  const [, address = "", bits = "0"] = /^([^/]*)(?:\/(\d+))?$/.exec(text) ?? [];
  return text === "" || (isIP(address) > 0 && Number(bits) <= (isIP(address) === 4 ? 32 : 128));
}
