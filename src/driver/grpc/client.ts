import { type ChannelCredentials, Client, credentials, type MethodDefinition, type StatusObject } from "@grpc/grpc-js";
import { CODES, type Code, DriverError } from "../../kit/errors.js";
import { refuseFaults } from "../../kit/faults.js";
import type { DriverApi } from "../api.js";
import { DriverServiceService } from "../generated/mcm/driver/v1/driver.js";
import { EventServiceService } from "../generated/mcm/driver/v1/events.js";
import { MetricsServiceService } from "../generated/mcm/driver/v1/metrics.js";
import { type ClassRequest, sizeFaults } from "../input.js";
import { MAX_MESSAGE_BYTES, WAITING_TRAILER } from "./server.js";

type Call<Request, Response> = (request: Request, signal?: AbortSignal) => Promise<Response>;

/** A driver that runs elsewhere, at `unix:PATH` or `HOST:PORT`. */
export function connectDriver(target: string, security: ChannelCredentials = credentials.createInsecure()): DriverApi {
  const client = new Client(target, security, {
    "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
    // The proxy variables are meant for the cloud, and these requests carry its credentials.
    "grpc.enable_http_proxy": 0,
    "grpc.use_local_subchannel_pool": 1,
  });

  function method<Request, Response>(definition: MethodDefinition<Request, Response>): Call<Request, Response> {
    const { path, requestSerialize, responseDeserialize } = definition;
    return (request, signal) =>
      new Promise((resolve, reject) => {
        refuseFaults(sizeFaults(request as ClassRequest));
        const cancel = (): void => call.cancel();
        const call = client.makeUnaryRequest(
          path,
          requestSerialize,
          responseDeserialize,
          request,
          (error, response) => {
            signal?.removeEventListener("abort", cancel);
            if (error) reject(fromGrpc(error));
            else resolve(response as Response);
          },
        );
        if (signal?.aborted) cancel();
        else signal?.addEventListener("abort", cancel);
      });
  }

  return {
    createMachine: method(DriverServiceService.createMachine),
    initializeMachine: method(DriverServiceService.initializeMachine),
    deleteMachine: method(DriverServiceService.deleteMachine),
    previewDeleteMachine: method(DriverServiceService.previewDeleteMachine),
    getMachineStatus: method(DriverServiceService.getMachineStatus),
    listMachines: method(DriverServiceService.listMachines),
    getVolumeIDs: method(DriverServiceService.getVolumeIDs),
    takeEvents: method(EventServiceService.takeEvents),
    metrics: async (): Promise<string> => (await method(MetricsServiceService.getMetrics)({})).text,
    close: async (): Promise<void> => client.close(),
  };
}

/**
 * Converts a gRPC status, which cannot carry shortages. gRPC also uses ResourceExhausted for a message that is too
 * large. That is not a capacity shortage, so it becomes InvalidArgument.
 */
function fromGrpc({ code: number, details, metadata }: StatusObject): DriverError {
  const code = (CODES[number] ?? "Unknown") as Code;
  const wait = (["refused", "held"] as const).find((one) => metadata.get(WAITING_TRAILER).includes(one));
  if (code !== "ResourceExhausted") return new DriverError(code, details, { wait });
  return new DriverError(/^Received message larger than max/.test(details) ? "InvalidArgument" : [], details, { wait });
}
