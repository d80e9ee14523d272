import type * as pb from "./generated/mcm/driver/v1/driver.js";
import type { TakeEventsRequest, TakeEventsResponse } from "./generated/mcm/driver/v1/events.js";

/** The calls of proto/mcm/driver/v1, in process or over gRPC. Each fails with a DriverError. */
export interface DriverApi {
  createMachine(request: pb.CreateMachineRequest, signal?: AbortSignal): Promise<pb.CreateMachineResponse>;
  initializeMachine(request: pb.InitializeMachineRequest, signal?: AbortSignal): Promise<pb.InitializeMachineResponse>;
  deleteMachine(request: pb.DeleteMachineRequest, signal?: AbortSignal): Promise<pb.DeleteMachineResponse>;
  previewDeleteMachine(
    request: pb.PreviewDeleteMachineRequest,
    signal?: AbortSignal,
  ): Promise<pb.PreviewDeleteMachineResponse>;
  getMachineStatus(request: pb.GetMachineStatusRequest, signal?: AbortSignal): Promise<pb.GetMachineStatusResponse>;
  listMachines(request: pb.ListMachinesRequest, signal?: AbortSignal): Promise<pb.ListMachinesResponse>;
  getVolumeIDs(request: pb.GetVolumeIDsRequest, signal?: AbortSignal): Promise<pb.GetVolumeIDsResponse>;
  takeEvents(request: TakeEventsRequest): Promise<TakeEventsResponse>;
  /** The metrics in Prometheus's text format. */
  metrics(): Promise<string>;
  /** Ends running calls with Unavailable, and frees connections. */
  close(): Promise<void>;
}
