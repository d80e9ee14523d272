/** What the driver sees of a provider. A provider reports what the cloud did; the driver decides what follows. */
import type { Logger } from "pino";
import type * as z from "zod";
import type { Clock } from "../support/clock.js";
import type { HttpClient } from "../support/http/client.js";
import type { Environment } from "../support/http/proxy.js";
import type { TransportOptions } from "../support/http/types.js";
import type { Access } from "./access.js";
import type { Audit } from "./audit.js";
import type { Fault, FieldPath } from "./faults.js";
import type { Part } from "./parts.js";

/** A provider's entry in the registry. It imports nothing heavy: the rest loads when a class names the provider. */
export interface ProviderEntry {
  /** Exactly as in `MachineClass.provider`. In lower case it names the provider in commands and metrics. */
  name: string;
  /**
   * The cloud's ID of a PersistentVolumeSpec, if the volume is this provider's kind.
   * `inUse` tells whether this process has served a class of the provider.
   */
  volumeID(pvSpec: Record<string, unknown>, inUse: boolean): string | undefined;
  load(): Promise<ProviderModule>;
}

/** All that is known of a provider without a cloud. The reference docs come from the schemas' descriptions. */
export interface ProviderModule {
  specSchema: z.ZodType;
  /** Of the Secret's values as text. */
  secretSchema: z.ZodType;
  /** Secret keys whose values never appear in a message. `userData` is always one. */
  confidentialKeys: readonly string[];
  /** Where the providerSpec keeps the map that carries `mcm-driver.*` class tags. */
  tagsPath: readonly string[];
  /** The provider's own class tags by full name. The driver validates them and refuses unknown ones. */
  tagSchemas: Record<string, z.ZodType>;
  /** False opts out of the capacity hold. */
  holdsOnShortage: boolean;
  /** A create answers Unavailable while it merely waits, so that this code hints at no write that is still on its way. */
  createReturnsEarly: boolean;
  /** The cloud gives a deleted server's ID to a new one, which a delete's late write would then strike. */
  reusesIDs: boolean;
  /** Everything that would make a create fail and that shows without the cloud. The driver calls it first. */
  validate(input: ClassInput, machineName?: string): Fault[];
  /** Those of the driver's own variables that a call for this class would take an endpoint or a secret from. */
  variablesUsed?(input: ClassInput, env: Environment): VariableUse[];
  /** For `check` to show. It sends nothing, and refuses what the class and the variables leave open. */
  accessOf(input: ClassInput, env: Environment): Access | undefined;
  /** For `check`: the size of a valid class's machines, as far as the class states it. */
  sizeOf(input: ClassInput): MachineSize;
  /** For `check`: what the guests of a valid class get. Undefined when they get none. */
  userDataOf(input: ClassInput): UserData | undefined;
  /** For `check`. The result takes valid classes in turn, and tells how each conflicts with those before it. */
  compareClasses(): (input: ClassInput) => Finding[];
  /** Stands for the cloud that a class is in. Scopes of one name are the same only within one cloud. */
  cloudOf(input: ClassInput, env: Environment): string;
  createProvider(runtime: Runtime): Provider;
}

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
  log: Logger;
  /** Aborts on shutdown. Use it for shared work that must not be cut off, such as a login. */
  signal: AbortSignal;
  /** A client with its own connections and its own bound on requests in flight. Keep one for each credential. */
  createHttpClient(options: TransportOptions): HttpClient;
}

/** Calls for one Machine never overlap. Each method may be cut off at any point and called again. */
export interface Provider {
  /** Makes what is missing. Its error names the shortages, if the cloud has no room, and the parts that it has kept. */
  createMachine(call: MachineCall): Promise<MachineInfo>;
  getMachineStatus(call: MachineCall): Promise<MachineStatus>;
  deleteMachine(call: MachineCall): Promise<DeletionReport>;
  /** What `deleteMachine` would do, with reads only. */
  previewDeletion(call: MachineCall): Promise<DeletionReport>;
  listMachines(call: ClassCall): Promise<Listing>;
  /** What `listMachines` gives, and what further reads add to it. */
  audit(call: ClassCall): Promise<{ listing: Listing; audit: Audit }>;
  /** What a Machine without a provider ID has in the cloud, with reads only. */
  takeStock(call: MachineCall): Promise<Stock>;
  /** Removes these of the parts that the Machine keeps, and no other, as far as they are proven unused just now. */
  releaseKept(call: MachineCall, parts: readonly Part[]): Promise<Part[]>;
  /** Proves a valid class against the cloud, with reads only, and reports every finding instead of the first. */
  check(call: ClassCall): Promise<Finding[]>;
  /** Ends logins and connections. */
  close(): Promise<void>;
}

export interface ClassInput {
  machineClass: { name: string; namespace: string };
  /** The providerSpec: a JSON object within the driver's limits, and not validated further. */
  spec: Record<string, unknown>;
  secret: Readonly<Record<string, Buffer>>;
}

/** Stands for a class in this process's memory. */
export function classKey({ namespace, name }: ClassInput["machineClass"]): string {
  return `${namespace}/${name}`;
}

export interface ClassCall extends ClassInput {
  signal: AbortSignal;
  log: Logger;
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

/** Stands for a Machine in this process's memory. */
export function machineKey({ namespace, name }: Pick<Machine, "namespace" | "name">): string {
  return `${namespace}/${name}`;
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
