import { once } from "node:events";
import { lstat, rm } from "node:fs/promises";
import { type AddressInfo, connect, type Server } from "node:net";
import { reasonOf } from "../usage.js";
import { type Address, formatAddress } from "./address.js";

/** Makes `server` listen, and returns its address with the port that it got. */
export async function bind(server: Server, address: Exclude<Address, { kind: "fd" }>): Promise<string> {
  try {
    if (address.kind === "unix") {
      await removeStaleSocket(address.path);
      listenPrivately(server, address.path);
    } else {
      server.listen(address.port, address.host === "localhost" ? "127.0.0.1" : address.host || undefined);
    }
    await once(server, "listening");
  } catch (caught) {
    throw new Error(`cannot listen on ${formatAddress(address)}: ${reasonOf(caught)}`);
  }
  if (address.kind === "unix") return formatAddress(address);
  const { address: host, port } = server.address() as AddressInfo;
  return formatAddress({ kind: "tcp", host, port });
}

/** Creates the socket file with mode 0600. A chmod afterwards would leave time for another user to connect. */
function listenPrivately(server: Server, path: string): void {
  const mask = process.umask(0o177);
  try {
    server.listen({ path: unmistakable(path) });
  } finally {
    process.umask(mask);
  }
}

/** A killed process leaves its socket file behind. Only a refused connection proves that nobody uses it. */
async function removeStaleSocket(path: string): Promise<void> {
  const file = await lstat(path).catch(() => undefined);
  if (!file) return;
  if (!file.isSocket()) throw new Error("a file that is not a socket has that path");
  const probe = connect({ path: unmistakable(path) });
  try {
    await once(probe, "connect");
  } catch (caught) {
    if ((caught as NodeJS.ErrnoException).code !== "ECONNREFUSED") throw caught;
    return rm(path, { force: true });
  } finally {
    probe.destroy();
  }
  throw new Error("another process is listening there");
}

/** Prefixes a bare name with "./", because Node takes a path that looks like a number for a port. */
function unmistakable(path: string): string {
  return path.includes("/") ? path : `./${path}`;
}
