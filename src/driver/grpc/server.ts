import { type handleUnaryCall, Metadata, Server, type ServerWritableStream, status } from "@grpc/grpc-js";
import { CODES, DriverError } from "../../kit/errors.js";
import { createController } from "../../support/signals.js";
import { MIB } from "../../support/units.js";
import type { DriverApi } from "../api.js";
import {
  type HealthCheckRequest,
  type HealthCheckResponse,
  type HealthServer,
  HealthService,
  HealthCheckResponse_ServingStatus as Serving,
} from "../generated/grpc/health/v1/health.js";
import { type DriverServiceServer, DriverServiceService } from "../generated/mcm/driver/v1/driver.js";
import { type EventServiceServer, EventServiceService } from "../generated/mcm/driver/v1/events.js";
import { type MetricsServiceServer, MetricsServiceService } from "../generated/mcm/driver/v1/metrics.js";

/** Well above the driver's own size limits, so that those reject a request first, with a clear message and code. */
export const MAX_MESSAGE_BYTES = 16 * MIB;

/**
 * The gRPC trailer that tells the bridge that a Machine waits for capacity, so that it extends the creation timeout.
 */
export const WAITING_TRAILER = "mcm-driver-waiting";

const HEALTH_NAMES = ["", "mcm.driver.v1.DriverService"];

/** A gRPC server for the driver, not yet listening. */
export function createGrpcServer(driver: DriverApi): Server {
  const server = new Server({ "grpc.max_receive_message_length": MAX_MESSAGE_BYTES, "grpc.enable_channelz": 0 });
  server.addService(DriverServiceService, {
    createMachine: unary(driver.createMachine),
    initializeMachine: unary(driver.initializeMachine),
    deleteMachine: unary(driver.deleteMachine),
    previewDeleteMachine: unary(driver.previewDeleteMachine),
    getMachineStatus: unary(driver.getMachineStatus),
    listMachines: unary(driver.listMachines),
    getVolumeIDs: unary(driver.getVolumeIDs),
  } satisfies DriverServiceServer);
  server.addService(EventServiceService, { takeEvents: unary(driver.takeEvents) } satisfies EventServiceServer);
  server.addService(MetricsServiceService, {
    getMetrics: unary(async () => ({ text: await driver.metrics() })),
  } satisfies MetricsServiceServer);
  server.addService(HealthService, {
    check({ request }, respond): void {
      if (HEALTH_NAMES.includes(request.service)) respond(null, { status: Serving.SERVING });
      else respond({ code: status.NOT_FOUND, details: "unknown service" });
    },
    // The state never changes: a driver that stops serving closes its connections.
    watch(call: ServerWritableStream<HealthCheckRequest, HealthCheckResponse>): void {
      call.write({ status: HEALTH_NAMES.includes(call.request.service) ? Serving.SERVING : Serving.SERVICE_UNKNOWN });
    },
  } satisfies HealthServer);
  return server;
}

/** The one place where a DriverError becomes a gRPC status. */
function unary<Request, Response>(
  method: (request: Request, signal: AbortSignal) => Promise<Response>,
): handleUnaryCall<Request, Response> {
  return (call, respond) => {
    const controller = createController();
    call.once("cancelled", () => controller.abort());
    method(call.request, controller.signal).then(
      (response) => respond(null, response),
      (caught: unknown) => {
        const { code, message, wait } = DriverError.from(caught);
        const metadata = new Metadata();
        if (wait) metadata.set(WAITING_TRAILER, wait);
        respond({ code: CODES.indexOf(code), details: message, metadata });
      },
    );
  };
}
