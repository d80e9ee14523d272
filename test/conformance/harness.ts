/**
 * What a backend gives the conformance suite. A backend is two files in this folder:
 *
 *     <name>-harness.ts   export const <name>Backend: Backend = { … }
 *     <name>.test.ts      describeConformance(<name>Backend)   // from ./suite.js
 *
 * The suite starts a harness and a driver for each case. It calls the driver through gRPC, injects faults by a proxy
 * between driver and cloud, and judges by what the harness reads from the cloud, never by what the driver says.
 */
import type { Code } from "../../src/kit/errors.js";
import type { Resource } from "../../src/kit/parts.js";
import type { ProviderEntry } from "../../src/kit/provider.js";
import type { Simulator } from "../../src/simulators/shared/simulator.js";
import type { Clock } from "../../src/support/clock.js";
import type { TestClass } from "../support/requests.js";

export const QUOTAS = ["volumes", "ports", "servers"] as const;

export type Capability =
  /** A create or delete waits for its end. Without it, the suite repeats every call that answers Unavailable. */
  | "blockingCalls"
  /** GetMachineStatus asks the cloud, so it finds a finished machine by name and notices one that is gone. */
  | "cloudStatus"
  /** The provider takes the capacity hold. */
  | "hold"
  /** A create that is cut off can leave resources without a server, which ListMachines shows as a leftover. */
  | "leftovers"
  /** The driver trades its credentials for a token or session. */
  | "logins"
  /** Concurrent creates share their look-ups and polls. */
  | "sharedPolls"
  /** The marks that a list goes by are the same for all classes of a cluster. */
  | "sharedLists"
  /** The cloud's errors carry a request ID. */
  | "requestIDs"
  // Each of the rest is the member of Harness that has its name.
  | "otherCluster"
  | "otherPlace"
  | "unresolvable"
  | "wrongCredentials"
  | "expireLogins"
  | "stall"
  | "plantStranger"
  | "plantDuplicate"
  | "plantCopy"
  | "rename"
  | "attachPersistentVolume"
  | "attachForeignDisk";

export interface Backend {
  /** Names the suite, such as "OpenStack simulator". */
  name: string;
  provider: ProviderEntry;
  /**
   * - `embedded`: each harness has a cloud of its own that runs on the given clock, so waits take no real time.
   * - `service`: the cloud runs in real time, and harnesses may share it. They then need clusters of their own, since
   *   cases run side by side. A case that uses `setCapacity`, `shortages`, `expireLogins` or `stall` runs alone.
   */
  kind: "embedded" | "service";
  /** The only way to skip a case: each capability that the backend lacks, with the reason. */
  lacks: Partial<Record<Capability, string>>;
  /** The kinds of resource that make a finished machine, one entry for each resource, the server's kind first. */
  parts: readonly [string, ...string[]];
  /** Those of `parts` that exist after `setCapacity("full")` has refused a create. */
  keptInShortage: readonly string[];
  /** Matches the cloud's own words for that refusal. */
  shortageReason: RegExp;
  /** Each further way in which the cloud says that it has no room. */
  shortages: ShortageCause[];
  /** A write changes a resource. What only opens or closes a view, or ends a session, is a read. */
  classify(request: CloudRequest): "login" | "read" | "write";
  /** The cloud's own form of "this request is bad, and had no effect", with the given text as its reason. */
  refusal(request: CloudRequest, reason: string, requestID: string): CloudReply;
  /** Must be cheap: it runs for every case. */
  start(options: HarnessOptions): Promise<Harness>;
}

export interface ShortageCause {
  /** Completes "a shortage of …". */
  title: string;
  /** Makes the next create fail in this way. */
  cause(harness: Harness, proxy: { intercept(interceptor: Interceptor): void }): unknown;
  /** Matches the cloud's own words. */
  reason: RegExp;
  /** What the provider must report. */
  resource: Resource;
  scope: RegExp;
  /** Those of `Backend.parts` that exist afterwards. */
  kept: readonly string[];
}

/**
 * Sees each request first. It answers by itself, returns what `pass` gives, or throws to cut the connection.
 * `pass` sends the request to the cloud, and works even after the connection was cut.
 */
export type Interceptor = (request: CloudRequest, pass: () => Promise<CloudReply>) => CloudReply | Promise<CloudReply>;

export interface HarnessOptions {
  clock: Clock;
  /**
   * Gives the address that classes must use for one of the cloud's `http://` URLs. Call it once for each origin that
   * the driver will reach, those that it learns from a catalog included. Answers are rewritten to match.
   */
  expose(url: string): Promise<string>;
}

export interface Harness {
  /** Works as it is, and has `userData`. The driver gets its `env`. Any number of machines fit. */
  machineClass: TestClass;
  /** A providerSpec that fails validation, with the same ownership marks and location as the good one. */
  invalidSpec: Record<string, unknown>;
  /** Passwords and keys of the Secret, as text. None may show in an error, a log or a metric. */
  confidential: string[];
  /** Of an embedded backend. */
  simulator?: Simulator;
  /** Of a backend that is in the fault campaign. */
  mischief?: Mischief;

  /** All that exists now of what was made through this harness's classes or planted by it, in any order. */
  resources(): Promise<CloudObject[]>;
  /** While full, no new machine can start. */
  setCapacity(state: "full" | "free"): Promise<void>;
  /** Removes a finished machine's server as an operator would, behind the driver's back. */
  removeServer(server: CloudObject): Promise<void>;
  /** Runs before the first call for a Machine, where the backend needs the Machine object itself. */
  admit?(machine: { name: string; namespace: string; uid: string }): Promise<void>;
  /** Where the backend changes the Machine object: its fields as they are now. Read before each sending of a call. */
  current?(machine: { name: string; namespace: string }): Promise<{ uid: string; annotations: Record<string, string> }>;
  /** Undoes every knob, and removes whatever is left. */
  close(): Promise<void>;

  /** A class of another cluster in the same project, with another `namespace`. Machine names will be the same. */
  otherCluster?: TestClass;
  /** The good class, with its namespace and marks, in another project, region or folder. Its login sees ours too. */
  otherPlace?: TestClass;
  /** Valid classes that each name something that the cloud does not have, with the good class's ownership marks. */
  unresolvable?: { machineClass: TestClass; absentName: string; code: Code }[];
  /** The good class with a password or key that the cloud rejects. */
  wrongCredentials?: TestClass;
  /** Makes the cloud reject every token or session that it has issued to the driver. */
  expireLogins?(): Promise<void>;
  /** From now on, no create that begins ever finishes or fails. The suite looks for no leftovers afterwards. */
  stall?(): Promise<void>;
  /** Makes a running server of that name without ownership marks, and namesakes of other parts if they can exist. */
  plantStranger?(name: string): Promise<void>;
  /** Makes a second finished machine, with all its parts and the same name and marks as this one. */
  plantDuplicate?(server: CloudObject): Promise<void>;
  /** Attaches a new volume as the CSI driver would. Returns its `id` in `resources()`. */
  attachPersistentVolume?(server: CloudObject): Promise<string>;
  /** The same for a person's disk, attached in such a way that the cloud would destroy it with the server. */
  attachForeignDisk?(server: CloudObject): Promise<string>;
  /** Makes a running copy of a machine under another name, with all the marks that the cloud's own tools would copy. */
  plantCopy?(server: CloudObject, name: string): Promise<void>;
  /** Renames a server as an operator would. */
  rename?(server: CloudObject, name: string): Promise<void>;
}

/** What people and a failing cloud do behind the driver's back. Where the cloud refuses a person, nothing happens. */
export interface Mischief {
  stop(server: CloudObject): Promise<void>;
  /** Runs a guest on a disk that no running server has, until `stay` ends. */
  boot?(disk: CloudObject, stay: () => Promise<void>): Promise<void>;
  renameDisk?(disk: CloudObject, name: string): Promise<void>;
  /** While full, no further disk fits. */
  setStorage?(state: "full" | "free"): void;
  /** Leaves room for `spare` more than there are. Without it, lifts the quota. */
  setQuota?(of: (typeof QUOTAS)[number], spare?: number): void;
  /** Whether a request with this body has the disk made, where that happens only after its answer. */
  orders?(body: string, disk: CloudObject): boolean;
  /** If the answer lists resources: its text without one of them, and that one's `id`. */
  omitOne(url: URL, text: string): { text: string; id: string } | undefined;
}

export interface CloudObject {
  /** One of `Backend.parts`, or anything else for a persistent volume. */
  kind: string;
  /** Never the same for two resources, even if the cloud reuses its own IDs. */
  id: string;
  /** The name of the Machine that it was made for, or planted under. */
  machine: string;
  /** Servers only: the provider ID in upstream's form, built by the harness and not by the provider's code. */
  providerID?: string;
  /** Servers only: running, plugged in and open to pod traffic. */
  finished?: boolean;
  /** Servers only: the addresses that the driver has chosen for it, while it runs. */
  addresses?: string[];
  /** The `id` of the server that uses it now. Two clusters share Machine names, so `machine` cannot tell. */
  usedBy?: string | undefined;
  /** On a simulator, of a disk: what the cloud knows, whether or not its API shows it. */
  disk?: { booted: boolean; heldBy: string | undefined; markedForRemoval?: boolean };
  /** What a write could change (marks, power state, attachments), without timestamps. Compared before and after. */
  state: unknown;
}

export interface CloudRequest {
  method: string;
  /** At the cloud's own origin. */
  url: URL;
  headers: Record<string, string>;
  body: string;
}

export interface CloudReply {
  status: number;
  statusText?: string;
  headers?: Record<string, string | string[]>;
  body?: string | Buffer;
}
