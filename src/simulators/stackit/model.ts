/** The state of a simulated STACKIT, in the shapes of the IaaS API v2. */
import type { KeyObject } from "node:crypto";
import type { Timeline } from "../shared/timeline.js";

export interface Server {
  id: string;
  projectId: string;
  name: string;
  machineType: string;
  availabilityZone: string;
  status: string;
  powerStatus?: string;
  errorMessage?: string;
  createdAt: string;
  launchedAt?: string;
  labels: Record<string, string>;
  metadata?: Record<string, unknown> | undefined;
  keypairName?: string | undefined;
  imageId?: string | undefined;
  bootVolume?: { id?: string; deleteOnTermination: boolean } | undefined;
  userData?: string | undefined;
}

export interface Nic {
  id: string;
  networkId: string;
  name?: string;
  ipv4: string;
  mac: string;
  device?: string | undefined;
  allowedAddresses?: string[] | undefined;
}

export interface Volume {
  id: string;
  projectId: string;
  name: string;
  availabilityZone: string;
  size: number;
  createdAt: string;
  labels: Record<string, string>;
  status: string;
  serverId?: string | undefined;
  /** Whether the volume is deleted with its server. For a boot volume, `Server.bootVolume` says that instead. */
  deleteOnTermination?: boolean;
}

export type QuotaName = "vcpu" | "ram" | "nics" | "volumes" | "gigabytes";

export interface Cloud {
  timeline: Timeline;
  servers: Map<string, Server>;
  nics: Map<string, Nic>;
  volumes: Map<string, Volume>;
  /** The NICs that were created with a server, and are deleted with it. */
  builtInNics: Set<string>;
  /** Public keys of the service account, by key ID. */
  keys: Map<string, KeyObject>;
  tokens: Map<string, { keyID: string; expiresAt: number }>;
  limits: Record<QuotaName, number>;
  addressesGiven: number;
  /** How builds that begin now will end: in success, never ("stall"), or in ERROR with this message. */
  builds: "succeed" | "stall" | { error: string };
  /** How long a new server answers 404 to its ID, though lists show it. */
  unseenMs: number;
  /**
   * What becomes of a boot volume that should go with its server.
   * - `forgotten`: it stays until it is deleted by its ID.
   * - `refused`: the same, and that is refused, as for a volume with snapshots.
   * - `stuck`, `endless`: its deletion ends in ERROR_DELETING, or never.
   */
  bootVolumeFate: "deleted" | "forgotten" | "refused" | "stuck" | "endless";
}

/** An error answer of the IaaS API. */
export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function found<T>(value: T | undefined, kind: string): T {
  if (value === undefined) throw new ApiError(404, `${kind} not found`);
  return value;
}
