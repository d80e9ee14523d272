/**
 * The files on the ISO that give a guest its identity. They are in cloud-init's NoCloud format, limited to forms that
 * Talos and Afterburn also read. They are written as JSON, which is valid YAML and keeps a name such as 1e3 or "no" a
 * string.
 */
import { addressesAt, type StaticAddress } from "./addresses.js";
import { keysOf, macOf } from "./api/config.js";
import { writeIso } from "./iso9660.js";
import type { Network } from "./network-spec.js";
import type { Vm } from "./ownership.js";
import { instanceTypeOf, type Spec } from "./spec.js";

/**
 * The route metric for NICs after the first. It is higher than any guest's default, so the first NIC's route is
 * preferred.
 */
const LATER_NIC_METRIC = 2000;

/** Builds the ISO. The VM must already have all of the class's NICs, because the ISO names their MAC addresses. */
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
    // Afterburn reads nothing from the ISO unless this file exists.
    "vendor-data": Buffer.alloc(0),
    // For a VM without virtual NICs, omit the file, so that cloud-init finds a passed-through NIC by itself.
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

/**
 * Merges all DNS settings into one global entry. Talos and Afterburn ignore those of a NIC, and Afterburn reads only
 * one.
 */
function nameServersOf({ networks = [] }: Spec): object[] {
  const all = networks.flatMap(({ dns }) => dns ?? []);
  const address = [...new Set(all.flatMap(({ servers }) => servers))];
  const search = [...new Set(all.flatMap((dns) => dns.search ?? []))];
  return all.length > 0 ? [{ type: "nameserver", address, search }] : [];
}
