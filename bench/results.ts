/** The shape of the benchmark's JSON. */

export const CONTESTANTS = ["upstream", "ours", "ours, with-server"] as const;

export interface Contestant {
  name: (typeof CONTESTANTS)[number];
  /** Without one, our bridge and driver run. */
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
  /** Until the last provider ID, or until the last Machine is gone. */
  seconds: number;
  /** Until all Machines are Running, or gone. Logins count as requests too. */
  requests: number;
  logins: number;
}

/** MiB. `driver` is 0 for upstream, which is one process. */
export interface Memory {
  controller: number;
  driver: number;
}

export interface Round {
  one: Wave;
  twenty: Wave;
  /** These two are resident memory. */
  idle: Memory;
  peak: Memory;
  idlePrivate: Memory;
  /** At rest after the creates. */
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
  /** These two count while capacity is out. */
  attempts: number;
  requestsAfterFirstWave: number;
  recoverySeconds: number;
}

export interface Shortages extends ShortageSetting {
  conditions: Conditions;
  runs: ByContestant<Shortage[]>;
}

/** For each machine that is created, listed and deleted. */
export interface Cost {
  requests: number;
  cpuMs: number;
  bytesRead: number;
}

/** Of listing ten classes in turn. */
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
  /** With a creation timeout that is shorter than the period. */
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
