import type { Clock } from "../../support/clock.js";

export interface SimulatorOptions {
  clock: Clock;
  /** The port on 127.0.0.1. Default: any free port. */
  port?: number;
  /** Added to every request. Default 0. */
  latencyMs?: number;
}

export interface LoggedRequest {
  time: number;
  method: string;
  /** The path, including the query. */
  path: string;
  status: number;
  /** The sizes of the request's and the response's bodies. */
  requestBytes: number;
  responseBytes: number;
}

/** A class that works on a simulator. */
export interface SampleClass {
  provider: string;
  providerSpec: Record<string, unknown>;
  /** The Secret's values, including `userData`. */
  secret: Record<string, string>;
  zone: string;
  /** The nodeTemplate, without its zone. */
  nodeTemplate: { capacity: Record<"cpu" | "gpu" | "memory", string>; instanceType: string; region: string };
  /** Variables that the driver needs, where a provider takes its endpoint from the environment. */
  env?: Record<string, string>;
}

/** What every embedded cloud offers to `demo`, `simulate` and the tests. */
export interface Simulator {
  url: string;
  /** The request log, oldest first. A caller that runs for long must empty it. */
  requests: LoggedRequest[];
  /** Answers a request without a socket. */
  fetch(request: Request): Promise<Response>;
  sampleClass(): SampleClass;
  /** While full, no new machine can start. Running ones stay. */
  setCapacity(state: "full" | "free"): void;
  /** Counts from the request log, by a label such as "volumes created". */
  tally(): Record<string, number>;
  /** Counts of what exists now, by a label such as "volumes". */
  inventory(): Record<string, number>;
  close(): Promise<void>;
}

export type StartSimulator = (options: SimulatorOptions) => Promise<Simulator>;
