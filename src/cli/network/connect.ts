import { credentials } from "@grpc/grpc-js";
import type { DriverApi } from "../../driver/api.js";
import { connectDriver } from "../../driver/grpc/client.js";
import type { TlsFiles } from "../options.js";
import { formatAddress, parseAddress } from "./address.js";
import { readMutualTls } from "./tls.js";

/** Connects to the driver at `--endpoint`. As with `--listen`, an address that is not local needs mutual TLS. */
export async function connectEndpoint(endpoint: string, files: TlsFiles): Promise<DriverApi> {
  const address = parseAddress("--endpoint", endpoint, ["unix", "tcp"]);
  const tls = await readMutualTls(address, files);
  const target = address.kind === "unix" ? formatAddress(address) : `dns:${formatAddress(address)}`;
  return connectDriver(target, tls && credentials.createSsl(tls.ca, tls.key, tls.cert));
}
