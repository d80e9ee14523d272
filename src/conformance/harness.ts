/**
 * What a provider's author gives the conformance suite.
 *
 * For each case the suite starts a harness, which stands for the cloud, and a driver. It calls the driver through gRPC,
 * and injects failures with a proxy between the driver and the cloud. It judges by what the harness reads from the
 * cloud, never by what the driver says.
 */
import type { Code } from "../kit/errors.js";
import type { Resource } from "../kit/parts.js";
import type { Clock } from "../support/clock.js";

/** Something that a case needs of the cloud or the harness. `Backend.lacks` names those that are missing. */
export type Capability =
  /** A create or delete waits for its end. Without it, the suite repeats every call that answers Unavailable. */
  | "blockingCalls"
  /** GetMachineStatus asks the cloud, so it finds a running machine by name and notices one that is gone. */
  | "cloudStatus"
  /** The provider leaves the capacity hold on. */
  | "hold"
  /** A create that is cut off can leave resources without a server, which ListMachines shows as a leftover. */
  | "leftovers"
  /** The cloud learns that it is full only after it has made the server, which then exists and never starts. */
  | "failedServers"
  /** The driver trades its credentials for a token or session. */
  | "logins"
  /** Concurrent creates share their look-ups and polls. */
  | "sharedPolls"
  /** All classes of a cluster list the same resources, so they can share one reading. */
  | "sharedLists"
  /** The cloud's errors carry a request ID. */
  | "requestIDs"
  // Each of the rest is the optional member of Harness that has its name.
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

/** A provider, and a cloud to test it on. */
export interface Backend<H extends Harness = Harness> {
  /** Names the suite, such as "OpenStack simulator". */
  name: string;
  /** What `defineProvider` returned. The suite checks its shape as `--provider-module` does. */
  provider: { name: string };
  /**
   * - `embedded`: each harness has a cloud of its own that runs on the given clock, so waits take no real time.
   * - `service`: the cloud runs in real time, and harnesses may share it. They then need clusters of their own, since
   *   cases run side by side. A case that uses `setCapacity`, `shortages`, `expireLogins` or `stall` runs alone.
   */
  kind: "embedded" | "service";
  /** The only way to skip a case: each capability that the backend lacks, with the reason. */
  lacks: Partial<Record<Capability, string>>;
  /** The kinds of resource that make up a running machine, one entry for each resource, the server's kind first. */
  parts: readonly [string, ...string[]];
  /** Those of `parts` that exist after a create has failed under `setCapacity("full")`. */
  keptInShortage: readonly string[];
  /** Matches the cloud's own message for that failure. */
  shortageReason: RegExp;
  /** Each further way in which the cloud can run out of capacity, such as a quota. */
  shortages: ShortageCause<H>[];
  /** A write changes a resource. A request that only opens or closes a view, or ends a session, is a read. */
  classify(request: CloudRequest): "login" | "read" | "write";
  /** The cloud's own form of "this request is bad, and had no effect", with the given text as its reason. */
  refusal(request: CloudRequest, reason: string, requestID: string): CloudReply;
  /** Must be cheap: it runs for every case. */
  start(options: HarnessOptions): Promise<H>;
}

export interface ShortageCause<H extends Harness = Harness> {
  /** Completes "a shortage of …". */
  title: string;
  /** Makes the next create fail in this way. */
  cause(harness: H, proxy: { intercept(interceptor: Interceptor): void }): unknown;
  /** Matches the cloud's own message. */
  reason: RegExp;
  /** What the provider must report to have run out, and where. */
  resource: Resource;
  scope: RegExp;
  /** Those of `Backend.parts` that exist afterwards. */
  kept: readonly string[];
}

/**
 * Sees each request before the cloud does. It answers by itself, returns what `pass` gives, or throws to cut the
 * connection. `pass` sends the request to the cloud, and works even after the connection was cut.
 */
export type Interceptor = (request: CloudRequest, pass: () => Promise<CloudReply>) => CloudReply | Promise<CloudReply>;

export interface HarnessOptions {
  clock: Clock;
  /**
   * Puts the suite's proxy in front of one of the cloud's `http://` URLs, and returns the URL that classes must use.
   * Call it for each origin that the driver will reach, also those in a service catalog: answers are rewritten to match.
   */
  expose(url: string): Promise<string>;
}

/** A MachineClass with its Secret. */
export interface TestClass {
  /** Default: "pool-a", in the namespace "default". */
  name?: string;
  namespace?: string;
  annotations?: Record<string, string>;
  provider: string;
  providerSpec: Record<string, unknown>;
  /** With `userData`. */
  secret: Record<string, string>;
  /** As in `nodeTemplate.zone`. */
  zone: string;
  /** The driver's environment variables. It gets no others. */
  env?: Record<string, string>;
}

/** One case's view of the cloud. It reads and changes the cloud directly, never through the provider's code. */
export interface Harness {
  /** Works as it is, for any number of machines. */
  machineClass: TestClass;
  /** A providerSpec that fails validation, for the same cluster and location as the good one. */
  invalidSpec: Record<string, unknown>;
  /** Passwords and keys of the Secret, as text. None may show in an error, a log or a metric. */
  confidential: string[];

  /** All that exists now of what was made through this harness's classes or by the harness itself, in any order. */
  resources(): Promise<CloudObject[]>;
  /** While full, no host has room, and no new machine can start. */
  setCapacity(state: "full" | "free"): Promise<void>;
  /** Removes a running machine's server as an operator would, without the driver. */
  removeServer(server: CloudObject): Promise<void>;
  /** Runs before the first call for a Machine, if the provider needs the Machine object itself. */
  admit?(machine: { name: string; namespace: string; uid: string }): Promise<void>;
  /** If the provider changes the Machine object: its fields as they are now. It is read before each call. */
  current?(machine: { name: string; namespace: string }): Promise<{ uid: string; annotations: Record<string, string> }>;
  /** Undoes every change to the cloud's settings, and removes whatever is left. */
  close(): Promise<void>;

  /** A class of another cluster in the same project, with another `namespace`. Machine names will be the same. */
  otherCluster?: TestClass;
  /** The good class in another project, region or folder, with credentials that can see the good class's too. */
  otherPlace?: TestClass;
  /** Valid classes of the same cluster that each name something that the cloud does not have, such as an image. */
  unresolvable?: { machineClass: TestClass; absentName: string; code: Code }[];
  /** The good class with a password or key that the cloud rejects. */
  wrongCredentials?: TestClass;
  /** Makes the cloud reject every token or session that it has issued to the driver. */
  expireLogins?(): Promise<void>;
  /** From now on, no create that begins ever finishes or fails. The suite looks for no leftovers afterwards. */
  stall?(): Promise<void>;
  /** Makes somebody else's running server of that name, without our tags, and a disk or port of that name if it can. */
  plantStranger?(name: string): Promise<void>;
  /** Makes a second running machine, with all its resources and the same name and tags as this one. */
  plantDuplicate?(server: CloudObject): Promise<void>;
  /** Attaches a new volume as the CSI driver would. Returns its `id` in `resources()`. */
  attachPersistentVolume?(server: CloudObject): Promise<string>;
  /** The same for a person's disk, attached in such a way that the cloud would destroy it with the server. */
  attachForeignDisk?(server: CloudObject): Promise<string>;
  /** Makes a running copy of a machine under another name, with all the tags that the cloud's own tools would copy. */
  plantCopy?(server: CloudObject, name: string): Promise<void>;
  /** Renames a server as an operator would. */
  rename?(server: CloudObject, name: string): Promise<void>;
}

/** One resource, as the cloud has it. */
export interface CloudObject {
  /** One of `Backend.parts`, or anything else for a persistent volume. */
  kind: string;
  /** Never the same for two resources, even if the cloud reuses its own IDs. */
  id: string;
  /** The name of the Machine that it was made for, or that the harness gave it. */
  machine: string;
  /** Servers only: the provider ID, built by the harness and not by the provider's code. */
  providerID?: string;
  /** Servers only: it runs, is attached to its networks, and lets pod traffic through. */
  finished?: boolean;
  /** What a write could change (tags, power state, attachments), without timestamps. Compared before and after. */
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
