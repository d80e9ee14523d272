/** The data that passes between the driver and a provider. A provider reports what the cloud did, and the driver decides. */
import type { Clock } from "../support/clock.js";
import type { HttpClient } from "../support/http/client.js";
import type { Environment } from "../support/http/proxy.js";
import type { TransportOptions } from "../support/http/types.js";
import type { FieldPath } from "./faults.js";
import type { Part } from "./parts.js";

/** Writes one JSON line to the driver's log. Nothing is removed from it, so never pass a secret. */
export interface LogMethod {
  (message: string): void;
  (fields: object, message: string): void;
}

export type Log = Record<"debug" | "info" | "warn" | "error", LogMethod>;

export interface MachineSize {
  cpus?: number;
  memoryMiB?: number;
}

export interface UserData {
  /** The field that it comes from. */
  path: FieldPath;
  bytes: Buffer;
}

export interface VariableUse {
  name: string;
  /** Only a create uses a guest's password. */
  gives: "endpoint" | "login" | "guest's password";
}

/** What the driver lends a provider for the life of the process. */
export interface Runtime {
  clock: Clock;
  env: Environment;
  log: Log;
  /** Aborts on shutdown. Use it for shared work that must not be cut off, such as a login. */
  signal: AbortSignal;
  /** A client with its own connections and its own bound on requests in flight. Keep one for each credential. */
  createHttpClient(options: TransportOptions): HttpClient;
}

export interface ClassInput {
  machineClass: { name: string; namespace: string };
  /** The providerSpec: a JSON object within the driver's limits, and not validated further. */
  spec: Record<string, unknown>;
  secret: Readonly<Record<string, Buffer>>;
}

export interface ClassCall extends ClassInput {
  signal: AbortSignal;
  log: Log;
}

export interface MachineCall extends ClassCall {
  machine: Machine;
  /** Says what the call is doing or waiting for, such as "waiting for volume 1f3a…". */
  progress(step: string): void;
  /** Counts a resource, such as "volume", that this attempt has made. */
  made(resource: string): void;
  /** Counts one that an earlier attempt made and this one uses. */
  reused(resource: string): void;
  /** Counts a server that runs on this flavor, since no host had room for the class's own. */
  fellBack(flavor: string): void;
}

export interface Machine {
  name: string;
  namespace: string;
  /** Empty in the orphan collector's calls and on the command line. */
  uid: string;
  /** Empty until a create has succeeded. From the orphan collector it can be stale, beside a live Machine's name. */
  providerID: string;
  labels: Readonly<Record<string, string>>;
  annotations: Readonly<Record<string, string>>;
}

export interface Address {
  type: string;
  address: string;
}

export interface MachineInfo {
  providerID: string;
  nodeName: string;
  addresses: Address[];
}

/** Finished means running, plugged in and open to pod traffic. Absent needs the cloud's own word. */
export type MachineStatus =
  ({ state: "finished" } & MachineInfo) | { state: "unfinished"; reason: string } | { state: "absent" };

export interface Stock {
  /** One in any state, but for a stopped clone that waits for its first start: that is a kept part. */
  hasServer: boolean;
  /** As a refused create would name them. */
  kept: Part[];
}

export interface DeletionReport {
  /** All that was found of the machine. What the cloud removes with a server need not be named. */
  parts: Part[];
  warnings?: string[];
}

export interface Listing {
  machines: ListedMachine[];
  /** All that the list has read of the class's own. One that `stays` has no server, and no proof that it may go. */
  parts: Part[];
}

export interface ListedMachine {
  providerID: string;
  name: string;
  /** Resources without a server, under a made-up ID. */
  leftover: boolean;
}

export interface Finding {
  level: "ok" | "warning" | "fault";
  /** The field that it is about; empty when it is about none. */
  path: FieldPath;
  message: string;
  /** On the finding about room: how many more such machines fit. Absent when nothing limits them. */
  room?: number;
  /** On the finding about a flavor or a template: the size that it gives the class's machines. */
  size?: MachineSize;
}
