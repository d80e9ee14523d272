/** The shape of the benchmark's JSON. */

export interface Contestant {
  name: "upstream" | "ours" | "ours, with-server";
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
  /** Until the last provider ID. */
  seconds: number;
  /** Until all Machines are Running. Logins count as requests too. */
  requests: number;
  logins: number;
}

/** Resident MiB. `driver` is 0 for upstream, which is one process. */
export interface Memory {
  controller: number;
  driver: number;
}

export interface Round {
  one: Wave;
  twenty: Wave;
  idle: Memory;
  peak: Memory;
}

export interface Shortage {
  /** For each volume that was created while capacity was out, the seconds since the Machines were ordered. */
  volumesAt: number[];
  attempts: number;
  requestsAfterFirstWave: number;
  recoverySeconds: number;
  ordinaryWaveSeconds: number;
}

/** For each machine that is created, listed and deleted. */
export interface Cost {
  requests: number;
  cpuMs: number;
  bytesRead: number;
}

export interface Results {
  waves?: { conditions: Conditions; rounds: ByContestant<Round[]> };
  shortage?: { conditions: Conditions; periodSeconds: number; periods: number; runs: ByContestant<Shortage> };
  scale?: {
    conditions: Conditions;
    costAt: Record<number, Cost>;
    /** The bytes that one create reads, by the number of foreign servers, ports and volumes. */
    bytesReadWithForeign: Record<number, number>;
  };
  cycles?: {
    conditions: Conditions;
    /** The driver's resident MiB, by the number of create-and-delete cycles so far. */
    residentAfter: Record<number, number>;
  };
}
