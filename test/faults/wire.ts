import { promisify } from "node:util";
import { ServerCredentials } from "@grpc/grpc-js";
import type { DriverApi } from "../../src/driver/api.js";
import type { CreateMachineRequest } from "../../src/driver/generated/mcm/driver/v1/driver.js";
import { connectDriver } from "../../src/driver/grpc/client.js";
import { createGrpcServer } from "../../src/driver/grpc/server.js";

const METHODS = ["createMachine", "initializeMachine", "deleteMachine", "getMachineStatus", "listMachines"] as const;
export type Method = (typeof METHODS)[number];
export type Answer<M extends Method> = Awaited<ReturnType<DriverApi[M]>>;

export interface Wire {
  client: DriverApi;
  /** Gets each call that arrives. */
  onCall?: (method: Method, request: CreateMachineRequest, signal?: AbortSignal) => Promise<unknown>;
  close(): Promise<void>;
}

/** The driver's gRPC server and client on loopback. One connection outlasts all schedules and the drivers in them. */
export async function openWire(): Promise<Wire> {
  const handlers = METHODS.map((method) => [method, (request, signal) => wire.onCall(method, request, signal)]);
  const server = createGrpcServer({ ...Object.fromEntries(handlers), getVolumeIDs: async () => ({ volumeIds: [] }) });
  const port = await promisify(server.bindAsync).call(server, "127.0.0.1:0", ServerCredentials.createInsecure());
  const wire: Wire = {
    client: connectDriver(`127.0.0.1:${port}`),
    async close() {
      await wire.client.close();
      server.forceShutdown();
    },
  };
  // Connecting draws random numbers. Within a schedule, that would make the first on a wire differ from the later ones.
  await wire.client.getVolumeIDs({ pvSpecs: [] });
  return wire;
}

/** Without gRPC, which takes more CPU time than a held answer does. */
export function directWire(onCall: Wire["onCall"]): Pick<Wire, "client"> {
  return { client: Object.fromEntries(METHODS.map((method) => [method, (request) => onCall(method, request)])) };
}
