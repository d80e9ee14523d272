/** The shape of the benchmark's JSON. */

export const CONTESTANTS = ["upstream", "ours", "ours, with-server"] as const;

export interface Contestant {
  name: (typeof CONTESTANTS)[number];
  /** The sidecar's executable. Without one, this project's bridge and driver run. */
  binary?: string;
  tags?: Record<string, string>;
}

export type ByContestant<T> = Partial<Record<Contestant["name"], T>>;

export interface Conditions {
  date: string;
  hardware: string;
  node: string;
  peerLinksMCM: string | undefined;
}

export interface Wave {
  /** The time until the last Machine has a provider ID, or is gone. */
  seconds: number;
  /** The requests until all Machines are Running, or gone. Logins count as requests too. */
  requests: number;
  logins: number;
}

/** Memory in MiB. `driver` is 0 for Gardener's own sidecar (upstream), which is one process. */
export interface Memory {
  controller: number;
  driver: number;
}

export interface Round {
  one: Wave;
  twenty: Wave;
  /** `idle` and `peak` are resident memory. */
  idle: Memory;
  peak: Memory;
  idlePrivate: Memory;
  /** Private memory at rest after the creates. */
  usedPrivate: Memory;
}

export interface ShortageSetting {
  periodSeconds: number;
  timeoutSeconds: number;
  /** For each run, the seconds from the order to the return of capacity. The first is the longest. */
  returnsAt: number[];
}

export interface Shortage {
  /** For each volume that was created until all Machines had a server, the seconds since they were ordered. */
  volumesAt: number[];
  volumesDeleted: number;
  machinesReplaced: number;
  /** `attempts` and `requestsAfterFirstWave` count only while the cloud is out of capacity. */
  attempts: number;
  requestsAfterFirstWave: number;
  recoverySeconds: number;
}

export interface Shortages extends ShortageSetting {
  conditions: Conditions;
  runs: ByContestant<Shortage[]>;
}

/** The average cost of creating, listing and deleting one machine. */
export interface Cost {
  requests: number;
  cpuMs: number;
  bytesRead: number;
}

/** The cost of listing ten classes in turn. */
export interface ListCost {
  /** What a single class's list reads. */
  bytesOfOne: number;
  bytesOfAll: number;
  cpuMs: number;
  peakMiB: number;
}

export interface Results {
  waves?: { conditions: Conditions; rounds: ByContestant<Round[]> };
  deletes?: { conditions: Conditions; rounds: ByContestant<Wave[]> };
  shortage?: Shortages;
  /** The same shortage with a creation timeout that is shorter than the retry period. */
  shortTimeout?: Shortages;
  scale?: {
    conditions: Conditions;
    costAt: Record<number, Cost>;
    /** The bytes that one create reads, by the number of foreign servers, ports and volumes. */
    bytesReadWithForeign: Record<number, number>;
  };
  lists?: {
    conditions: Conditions;
    /** By the number of foreign servers. */
    beside: Record<number, ListCost>;
    proxmoxConfigReads: number;
  };
  cycles?: {
    conditions: Conditions;
    /** The driver's resident MiB, by the number of create-and-delete cycles so far. */
    residentAfter: Record<number, number>;
  };
}
