/**
 * The files of the ISO from which a guest learns who it is: cloud-init's NoCloud format, in the forms that Talos and
 * Afterburn read too. They are written as JSON, which is YAML, and keeps a name such as 1e3 or "no" a string.
 */
import { addressesAt, type StaticAddress } from "./addresses.js";
import { keysOf, macOf } from "./api/config.js";
import { writeIso } from "./iso9660.js";
import type { Network } from "./network-spec.js";
import type { Vm } from "./ownership.js";
import { instanceTypeOf, type Spec } from "./spec.js";

/** Above what any guest gives a default route by itself, so that the first NIC's wins. */
const LATER_NIC_METRIC = 2000;

/** The VM must have each of the class's NICs. */
export function noCloudImage(spec: Spec, vm: Vm, userData: Buffer): Buffer {
  const asFile = (content: object): Buffer => Buffer.from(`${JSON.stringify(content)}\n`);
  const { machine, uuid, providerID } = vm.marks;
  const metaData = {
    "instance-id": uuid,
    "local-hostname": machine,
    hostname: machine,
    "provider-id": providerID,
    region: spec.region,
    zone: vm.node,
    "instance-type": instanceTypeOf(spec),
  };
  const nics = nicEntriesOf(spec, vm);
  return writeIso("cidata", {
    "meta-data": asFile(metaData),
    "user-data": userData,
    // Afterburn reads nothing unless it is there.
    "vendor-data": Buffer.alloc(0),
    // Without the file, cloud-init finds a NIC that is passed through.
    ...(nics.length > 0 && { "network-config": asFile({ version: 1, config: [...nics, ...nameServersOf(spec)] }) }),
  });
}

function nicEntriesOf(spec: Spec, { vmid, config }: Vm): object[] {
  const keys = spec.networks?.map((_, index) => `net${index}`) ?? keysOf(config, "net");
  const addresses = addressesAt(spec, vmid);
  return keys.map((key, index) => {
    const network = spec.networks?.[index];
    const statics = addresses.filter(({ range }) => range.nic === index).map((one) => staticEntryOf(one, network?.dns));
    const subnets = [...((network?.dhcp ?? statics.length === 0) ? [{ type: "dhcp4" }] : []), ...statics];
    return {
      type: "physical",
      name: `eth${index}`,
      mac_address: macOf(config[key])?.toLowerCase(),
      subnets: subnets.map((subnet) => (index > 0 ? { ...subnet, metric: LATER_NIC_METRIC + index } : subnet)),
    };
  });
}

function staticEntryOf({ address, range }: StaticAddress, dns: Network["dns"]): object {
  return {
    type: range.family === "ipv4" ? "static" : "static6",
    address: `${address}/${range.prefixLength}`,
    gateway: range.gateway,
    routes: range.routes?.map(({ to, via, metric }) => ({ network: to, gateway: via, metric })),
    dns_nameservers: dns?.servers,
    dns_search: dns?.search,
  };
}

/** Talos and Afterburn read no NIC's own name servers, and Afterburn takes only one such entry. */
function nameServersOf({ networks = [] }: Spec): object[] {
  const all = networks.flatMap(({ dns }) => dns ?? []);
  const address = [...new Set(all.flatMap(({ servers }) => servers))];
  const search = [...new Set(all.flatMap((dns) => dns.search ?? []))];
  return all.length > 0 ? [{ type: "nameserver", address, search }] : [];
}
