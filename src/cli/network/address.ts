import { isIPv4, isIPv6 } from "node:net";
import { UsageError } from "../usage.js";

export type Address =
  | { kind: "unix"; path: string }
  /** An empty host means every interface. */
  | { kind: "tcp"; host: string; port: number }
  | { kind: "fd"; fd: number };

const FORMS = { unix: "unix:PATH", tcp: "HOST:PORT", fd: "fd:N" };
/** The lowest limit among the systems that Node runs on. A longer path would be cut silently. */
const MAX_SOCKET_PATH_BYTES = 103;

/** Reads the value of `flag`, which may be of any of `kinds`. */
export function parseAddress<Kind extends Address["kind"]>(
  flag: string,
  text: string,
  kinds: readonly Kind[],
): Extract<Address, { kind: Kind }> {
  const address = recognise(text);
  if (!kinds.some((kind) => kind === address?.kind)) {
    throw new UsageError(
      `${flag} must be ${kinds.map((kind) => FORMS[kind]).join(" or ")}, not ${JSON.stringify(text)}`,
    );
  }
  if (address?.kind === "unix" && Buffer.byteLength(address.path) > MAX_SOCKET_PATH_BYTES) {
    throw new UsageError(`${flag}: a socket's path can have at most ${MAX_SOCKET_PATH_BYTES} bytes`);
  }
  return address as Extract<Address, { kind: Kind }>;
}

export function formatAddress(address: Address): string {
  if (address.kind === "unix") return `unix:${address.path}`;
  if (address.kind === "fd") return `fd:${address.fd}`;
  return `${isIPv6(address.host) ? `[${address.host}]` : address.host}:${address.port}`;
}

/** Whether traffic stays on this machine. No name but `localhost` counts, since a name can resolve to anything. */
export function isLocal(address: Address): boolean {
  if (address.kind !== "tcp") return true;
  const { host } = address;
  return host === "localhost" || host === "::1" || (isIPv4(host) && host.startsWith("127."));
}

function recognise(text: string): Address | undefined {
  if (text.startsWith("unix:")) {
    const path = text.replace(/^unix:(\/\/(?=\/))?/, "");
    return path ? { kind: "unix", path } : undefined;
  }
  if (text.startsWith("fd:")) return /^fd:\d{1,6}$/.test(text) ? { kind: "fd", fd: Number(text.slice(3)) } : undefined;
  const [, bracketed, name = "", port] = /^(?:\[(.+)\]|([\w.-]*)):(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65535 || (bracketed && !isIPv6(bracketed))) return undefined;
  return { kind: "tcp", host: bracketed ?? name.toLowerCase(), port: Number(port) };
}
