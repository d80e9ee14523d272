/** The data that passes between the driver and a provider. A provider reports facts, and the driver decides. */
import type { Clock } from "../support/clock.js";
import type { HttpClient } from "../support/http/client.js";
import type { Environment } from "../support/http/proxy.js";
import type { TransportOptions } from "../support/http/types.js";
import type { FieldPath } from "./faults.js";
import type { Part } from "./parts.js";

/** Writes one JSON line to the driver's log. The line is not redacted, so never pass a secret. */
export interface LogMethod {
  (message: string): void;
  (fields: object, message: string): void;
}

/** The driver's log, with one method for each level. */
export type Log = Record<"debug" | "info" | "warn" | "error", LogMethod>;

/** The CPUs and memory of a machine. Leave out what is not known. */
export interface MachineSize {
  cpus?: number;
  memoryMiB?: number;
}

/** The user data, such as a cloud-init file, that a new machine gets. */
export interface UserData {
  /** The field of the Secret or the providerSpec that the user data comes from. */
  path: FieldPath;
  bytes: Buffer;
}

/** An environment variable that gives a provider an endpoint or a secret. Commands print a note about each. */
export interface VariableUse {
  name: string;
  /** What the variable supplies. "login" means credentials. A guest's password counts only for a create. */
  gives: "endpoint" | "login" | "guest's password";
}

/** The services that the driver gives a provider for the life of the process. */
export interface Runtime {
  /** Use it for all times and waits, so that tests can skip the waits. */
  clock: Clock;
  /** The environment variables. Read them here and not from `process.env`, so that tests can set them. */
  env: Environment;
  log: Log;
  /** Aborts on shutdown. Use it for work that calls share, such as a login, so that no single call can cancel it. */
  signal: AbortSignal;
  /** Makes an HTTP client with its own connections and limit on concurrent requests. Make one in each `connect`. */
  createHttpClient(options: TransportOptions): HttpClient;
}

/** A MachineClass and its Secret, before any validation by the provider. */
export interface ClassInput {
  machineClass: { name: string; namespace: string };
  /** The providerSpec. It is a JSON object within the driver's size limits, but has not been validated further. */
  spec: Record<string, unknown>;
  /** The data of the class's Secrets by key, already decoded from base64. It includes `userData`. */
  secret: Readonly<Record<string, Buffer>>;
}

/** A call from the driver to a provider about a MachineClass. */
export interface ClassCall extends ClassInput {
  /** Aborts when the call is canceled or over, or the driver shuts down. Pass it to every request and wait. */
  signal: AbortSignal;
  /** A log whose lines already name the operation, the class and the Machine. */
  log: Log;
}

/** A call from the driver to a provider about one Machine. */
export interface MachineCall extends ClassCall {
  machine: Machine;
  /** Logs what the call is doing, such as "waiting for volume 1f3a…". The command line shows it as progress. */
  progress(step: string): void;
  /** Counts, for the metrics, a cloud resource that this create has made. Pass its kind, such as "volume". */
  made(resource: string): void;
  /** Counts, for the metrics, a cloud resource that an earlier create made and this one uses. Pass its kind. */
  reused(resource: string): void;
  /** Counts, for the metrics, a server that got this fallback flavor because no host had capacity for its own. */
  fellBack(flavor: string): void;
}

/** The fields of a Kubernetes Machine object that a provider gets. */
export interface Machine {
  name: string;
  namespace: string;
  /** The Machine object's UID. Empty in calls from MCM's orphan collector and from the command line. */
  uid: string;
  /**
   * The server's ID, from the Machine's `spec.providerID`. Empty until a create has succeeded. MCM's orphan collector
   * can send an outdated ID together with the name of a live Machine, so never delete by the name alone if this is set.
   */
  providerID: string;
  labels: Readonly<Record<string, string>>;
  annotations: Readonly<Record<string, string>>;
}

/** A network address of a machine, in the form of a Kubernetes NodeAddress. */
export interface Address {
  /** A Kubernetes address type, such as "InternalIP". */
  type: string;
  address: string;
}

/** What MCM is told about a machine that is fully provisioned. */
export interface MachineInfo {
  /** Identifies the server in the cloud. MCM stores it in the Machine, and sends it back in later calls. */
  providerID: string;
  /** The name of the Node that the machine registers in Kubernetes. */
  nodeName: string;
  addresses: Address[];
}

/**
 * The state of a Machine's server in the cloud.
 *
 * - `finished`: it is running, its disks and ports are attached, and its network lets pod traffic through.
 * - `unfinished`: it exists, but is not that far yet. `reason` says what is missing.
 * - `absent`: the cloud itself has said that it does not exist. If a read fails, throw an error instead.
 */
export type MachineStatus =
  ({ state: "finished" } & MachineInfo) | { state: "unfinished"; reason: string } | { state: "absent" };

/**
 * What a Machine without a provider ID already has in the cloud. The driver reads it when it no longer knows, as after
 * a restart, to decide whether the Machine must wait for capacity.
 */
export interface Stock {
  /** True if the Machine has a server in any state. A clone that has never started is not one: list it in `kept`. */
  hasServer: boolean;
  /** The cloud resources that are kept for the Machine's next create, as a failed create would report them. */
  kept: Part[];
}

/** What a delete has removed and what it has left, or for `previewDeletion` what it would. */
export interface DeletionReport {
  /**
   * All cloud resources that were found for the Machine, with `stays` set on those that are not deleted. Resources that
   * the cloud deletes together with the server may be left out.
   */
  parts: Part[];
  /** Anything else that an operator should know about the delete. The driver logs each as a warning. */
  warnings?: string[];
}

/** The result of `listMachines`: what a MachineClass has in the cloud. */
export interface Listing {
  /** MCM's orphan collector deletes each of these for which it finds no Machine object. */
  machines: ListedMachine[];
  /**
   * All of the class's cloud resources that were read for the list. Set `stays` on a resource that has no server and
   * cannot be shown to be safe to delete: the driver then warns of it.
   */
  parts: Part[];
}

/** One entry in the list that MCM's orphan collector gets. */
export interface ListedMachine {
  providerID: string;
  /** The name of the Machine that the server or the resources were made for. */
  name: string;
  /** True if the entry stands for cloud resources that have no server. Its `providerID` is then made up. */
  leftover: boolean;
}

/** One line of the output of `mcm-driver check`. */
export interface Finding {
  /** "fault" means an error, and fails the check. */
  level: "ok" | "warning" | "fault";
  /** The field that the finding is about. Empty if it is about no particular field. */
  path: FieldPath;
  message: string;
  /** Only on the finding about capacity: how many more machines of the class fit. Absent if nothing limits them. */
  room?: number;
  /** Only on the finding about a flavor or a template: the size that it gives the class's machines. */
  size?: MachineSize;
}
