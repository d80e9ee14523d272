/** The providerSpec's NICs, and their ranges of static addresses. */
import { isIP } from "node:net";
import * as z from "zod";
import type { Fault, FieldPath } from "../../kit/index.js";
import { listUpTo } from "../shared/fields.js";
import { CSI_OWNER, onceValid, whole, word } from "./fields.js";
import { FAMILIES, type Family, isLinkLocal, numberOf, subnetOf } from "./ip.js";

/** A VM's addresses are among its marks, and those must fit into its description. */
const MAX_STATIC_NICS = 8;
const MAX_STATIC_ADDRESSES = 65_536;
const MAX_ROUTES = 32;

const FORMS = {
  ipv4: { version: 4, bits: 32, address: "10.0.0.20", network: "10.1.0.0/16" },
  ipv6: { version: 6, bits: 128, address: "fd00::20", network: "fd01::/64" },
};

export interface Range {
  start: string;
  end: string;
  prefixLength: number;
  gateway?: string | undefined;
  routes?: { to: string; via: string; metric?: number | undefined }[] | undefined;
}

/** A class's range, with what tells it from the others. */
export interface PlacedRange extends Range {
  family: Family;
  /** The index of its NIC. */
  nic: number;
  /** The bridge and VLAN. One address may be in use on each. */
  segment: string;
  path: FieldPath;
}

function isAddress(text: string, version = isIP(text)): boolean {
  return version > 0 && isIP(text) === version && !text.includes("%");
}

function rangeSchema(family: Family): z.ZodType<Range> {
  const { version, bits, ...example } = FORMS[family];
  const address = z
    .string()
    .refine((text) => isAddress(text, version), `must be an IPv${version} address, such as ${example.address}`);
  const network = z.string().refine((text) => {
    const [, first = "", length] = /^(.*)\/(\d{1,3})$/.exec(text) ?? [];
    return (
      isAddress(first, version) && Number(length) <= bits && subnetOf(first, Number(length))[0] === numberOf(first)
    );
  }, `must be a network's first address and its prefix length, such as ${example.network}`);
  const route = z.strictObject({
    to: network.describe(`The network, such as \`${example.network}\`.`),
    via: address.describe("The router, in the NIC's subnet."),
    metric: whole(0, 2 ** 31)
      .optional()
      .describe("Of two routes to one network, the lower metric wins."),
  });
  return z
    .strictObject({
      start: address.describe("The first address. It belongs to the first VMID of `vmidRange`."),
      end: address.describe("The last address."),
      prefixLength: whole(1, bits).describe("Of the subnet that holds the range."),
      gateway: address.optional().describe("The default route. It lies in the subnet, outside the range."),
      routes: listUpTo(MAX_ROUTES, route).optional().describe("Further routes."),
    })
    .check(onceValid((range: Range) => rangeFaults(family, range)));
}

function* rangeFaults(family: Family, range: Range): Generator<Fault> {
  const [start, end] = [numberOf(range.start), numberOf(range.end)];
  const [first, last] = subnetOf(range.start, range.prefixLength);
  const subnet = `the subnet of ${range.start}/${range.prefixLength}`;
  if (end < start) yield { path: ["end"], message: "must not be below start" };
  if (end > last) yield { path: ["end"], message: `must be in ${subnet}` };
  // A subnet of two addresses is a link between two hosts, and sets none aside.
  if (last - first > 1n && start === first) yield { path: ["start"], message: "must not be the subnet's own address" };
  if (last - first > 1n && end === last && family === "ipv4")
    yield { path: ["end"], message: "must not be the broadcast address" };

  const routers = [
    { router: range.gateway, path: ["gateway"] },
    ...(range.routes ?? []).map(({ via }, index) => ({ router: via, path: ["routes", index, "via"] })),
  ];
  for (const { router, path } of routers) {
    if (!router || (family === "ipv6" && isLinkLocal(router))) continue;
    const number = numberOf(router);
    if (number < first || number > last) yield { path, message: `must be in ${subnet}` };
    if (number >= start && number <= end) yield { path, message: "must not be in the range, where a VM would get it" };
  }
}

const dnsSchema = z.strictObject({
  servers: listUpTo(
    8,
    z.string().refine((text) => isAddress(text), "must be an IP address"),
  )
    .min(1, "must not be empty")
    .describe("The name servers."),
  search: listUpTo(8, z.hostname("must be a domain, such as example.com")).optional().describe("The search domains."),
});

const networkSchema = z
  .strictObject({
    bridge: word("vmbr0").describe("A bridge or an SDN VNet."),
    vlan: whole(1, 4094).optional().describe("The VLAN tag."),
    mtu: whole(1, 65_520).optional().describe("The MTU of a virtio NIC. `1` takes the bridge's."),
    model: z.enum(["virtio", "e1000", "e1000e", "rtl8139", "vmxnet3"]).default("virtio").describe("The NIC's model."),
    firewall: z.boolean().default(false).describe("Puts the NIC behind the Proxmox firewall."),
    queues: whole(1, 64).optional().describe("The packet queues of a virtio NIC. One for each vCPU is usual."),
    dhcp: z
      .boolean()
      .optional()
      .describe("Whether the guest asks DHCP for an IPv4 address. Default: only without `ipv4` and `ipv6`."),
    ipv4: rangeSchema("ipv4").optional().describe("A range of static IPv4 addresses. Each VM gets one."),
    ipv6: rangeSchema("ipv6").optional().describe("A range of static IPv6 addresses. Each VM gets one."),
    dns: dnsSchema.optional().describe("For a NIC with static addresses."),
  })
  .superRefine(({ model, queues, dhcp, ipv4, ipv6, dns }, context) => {
    const refuse = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
    if (queues && model !== "virtio") refuse("queues", "needs model: virtio");
    if (dhcp && ipv4) refuse("dhcp", "must not be true beside ipv4");
    if (dns && !ipv4 && !ipv6) refuse("dns", "needs ipv4 or ipv6: with DHCP, its server names the name servers");
  });

export type Network = z.output<typeof networkSchema>;

export const networksSchema = listUpTo(32, networkSchema)
  .min(1, "must not be empty")
  .refine((networks) => networks.filter(({ ipv4, ipv6 }) => ipv4 ?? ipv6).length <= MAX_STATIC_NICS, {
    error: `must have at most ${MAX_STATIC_NICS} NICs with static addresses`,
  });

/** In the order of the NICs, IPv4 first. */
export function rangesOf(networks: Network[] = []): PlacedRange[] {
  return networks.flatMap((network, nic) => {
    const segment = [network.bridge.toLowerCase(), network.vlan].filter(Boolean).join("+");
    return FAMILIES.flatMap((family) => {
      const range = network[family];
      return range ? { ...range, family, nic, segment, path: ["networks", nic, family] } : [];
    });
  });
}

/** Each VMID stands for one address of each range. */
export function pairingFaults(
  networks: Network[] | undefined,
  { start, end }: { start: number; end: number },
): Fault[] {
  const ranges = rangesOf(networks);
  const [smallest] = ranges.toSorted((a, b) => Number(countOf(a) - countOf(b)));
  if (!smallest) return [];
  const faults: Fault[] = ranges.flatMap((range) => {
    const twin = ranges.find((other) => other.nic < range.nic && overlap(other, range));
    return twin ? { path: range.path, message: `must not overlap networks[${twin.nic}] on one bridge and VLAN` } : [];
  });
  const size = countOf(smallest);
  const name = `networks[${smallest.nic}].${smallest.family}`;
  if (size > MAX_STATIC_ADDRESSES) {
    faults.push({ path: smallest.path, message: `must have at most ${MAX_STATIC_ADDRESSES} addresses` });
  } else if (BigInt(end - start + 1) !== size) {
    const example = `such as start ${start} and end ${start + Number(size) - 1}`;
    faults.push({
      path: ["vmidRange"],
      message: `must have one VMID for each of the ${size} addresses of ${name}, ${example}`,
    });
  } else if (start <= CSI_OWNER && CSI_OWNER <= end) {
    faults.push({ path: ["vmidRange"], message: `must not hold ${CSI_OWNER}, which owns the CSI plugin's volumes` });
  }
  return faults;
}

function countOf({ start, end }: Range): bigint {
  return numberOf(end) - numberOf(start) + 1n;
}

export function overlap(a: PlacedRange, b: PlacedRange): boolean {
  const isAlike = a.segment === b.segment && a.family === b.family;
  return isAlike && numberOf(a.start) <= numberOf(b.end) && numberOf(b.start) <= numberOf(a.end);
}
