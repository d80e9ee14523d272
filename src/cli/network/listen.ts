import { createServer, Socket } from "node:net";
import { type Server, ServerCredentials } from "@grpc/grpc-js";
import type { DriverApi } from "../../driver/api.js";
import { createGrpcServer } from "../../driver/grpc/server.js";
import { UsageError } from "../usage.js";
import { type Address, formatAddress } from "./address.js";
import { bind } from "./bind.js";
import type { MutualTls } from "./tls.js";

/** How long the responses of finished calls get to reach their callers at shutdown. */
const DRAIN_MS = 500;

export interface Listener {
  /** The address in the form that `--endpoint` takes, with the port that was actually bound. */
  address: string;
  /** Resolves when an inherited socket closes. Nobody can connect again, so the driver should then stop. */
  abandoned: Promise<void>;
  /** Close the driver first, so that running calls are answered. */
  close(): Promise<void>;
}

/** Serves `driver` over gRPC. */
export async function listen(driver: DriverApi, address: Address, tls?: MutualTls): Promise<Listener> {
  const grpc = createGrpcServer(driver);
  const security = tls
    ? ServerCredentials.createSsl(tls.ca, [{ cert_chain: tls.cert, private_key: tls.key }], true)
    : ServerCredentials.createInsecure();
  // The sockets are opened here, because grpc-js can neither inherit one nor set a socket file's mode.
  const injector = grpc.createConnectionInjector(security);

  if (address.kind === "fd") {
    const socket = inherit(address.fd);
    const abandoned = new Promise<void>((resolve) => socket.once("close", () => resolve()));
    injector.injectConnection(socket);
    return { address: formatAddress(address), abandoned, close: () => drain(grpc) };
  }

  const server = createServer({ noDelay: true }, (socket) => injector.injectConnection(socket));
  return {
    address: await bind(server, address),
    abandoned: new Promise(() => {}),
    close(): Promise<void> {
      server.close();
      return drain(grpc);
    },
  };
}

function inherit(fd: number): Socket {
  try {
    return new Socket({ fd });
  } catch {
    throw new UsageError(`--listen: descriptor ${fd} is not an open socket`);
  }
}

async function drain(grpc: Server): Promise<void> {
  await new Promise((resolve) => {
    setTimeout(resolve, DRAIN_MS).unref();
    grpc.tryShutdown(resolve);
  });
  grpc.forceShutdown();
}
