/** Reads what the image of test/lab/guest reports on the serial console. */

export interface Report {
  /** cloud-init's. A command of the user data that fails is one. */
  warnings: string[];
  /** By MAC address, in lower case. Addresses are CIDRs, without the link-local ones. */
  nics: Record<string, { name: string; static: string[]; leased: string[] }>;
  /** Those through a gateway, as "TO via GATEWAY dev NIC". */
  routes: string[];
  /** The lines of resolv.conf, without comments. */
  resolver: string[];
}

interface Link {
  ifname: string;
  address: string;
  link_type: string;
  addr_info: { local: string; prefixlen: number; scope: string; dynamic?: boolean }[];
}

interface Route {
  dst: string;
  gateway?: string;
  dev: string;
}

interface Printed {
  warnings: string[];
  links: Link[];
  routes: Route[];
  resolver: string;
}

/** Undefined until the whole report is there. */
export function reportIn(output: string): Report | undefined {
  const [, text] = /^REPORT (.*)\r?\n/m.exec(output) ?? [];
  if (!text) return undefined;
  const { warnings, links, routes, resolver }: Printed = JSON.parse(text);
  const nics = links.filter(({ link_type }) => link_type === "ether");
  return {
    warnings,
    nics: Object.fromEntries(
      nics.map((nic) => [nic.address, { name: nic.ifname, static: cidrsOf(nic, false), leased: cidrsOf(nic, true) }]),
    ),
    routes: routes.flatMap(({ dst, gateway, dev }) => (gateway ? `${dst} via ${gateway} dev ${dev}` : [])),
    resolver: resolver.match(/^\w.*/gm) ?? [],
  };
}

function cidrsOf({ addr_info }: Link, leased: boolean): string[] {
  return addr_info
    .filter(({ scope, dynamic = false }) => scope === "global" && dynamic === leased)
    .map(({ local, prefixlen }) => `${local}/${prefixlen}`);
}
