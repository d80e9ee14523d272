import type { Subnet } from "../model.js";

/** The number of addresses that are never given out: the network's own and the gateway's. */
const RESERVED = 2;

/** Takes a free address of the subnet, or gives undefined if it is full. */
export function takeAddress(subnet: Subnet): string | undefined {
  const [base = "", prefix] = subnet.cidr.split("/");
  const hostBits = Math.min((subnet.ip_version === 4 ? 32 : 128) - Number(prefix), 16);
  const size = 2 ** hostBits - RESERVED - 1;
  if (subnet.taken.size >= size) return undefined;
  for (;;) {
    const address = addressAt(base, RESERVED + (subnet.cursor++ % size));
    if (subnet.taken.has(address)) continue;
    subnet.taken.add(address);
    return address;
  }
}

function addressAt(base: string, offset: number): string {
  if (base.includes(":")) return `${base}${offset.toString(16)}`;
  const bytes = Buffer.from(base.split(".").map(Number));
  bytes.writeUInt32BE(bytes.readUInt32BE() + offset);
  return bytes.join(".");
}
