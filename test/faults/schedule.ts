/** What a campaign draws: plain data, so that a failure prints as one line and runs again from it. */
import fc from "fast-check";
import { MINUTE, SECOND } from "../../src/support/clock.js";
import { LATE_WRITE_MS } from "../../src/support/poll.js";
import { QUOTAS } from "./mischief.js";

export const CLUSTERS = ["a", "b"] as const;
export type ClusterName = (typeof CLUSTERS)[number];

/** Both clusters use all of them. As a prefix, a suffix or an unescaped pattern, one name finds another. */
const NAMES = ["m-1", "m-10", "xm-1", "m.1"];

/** Faults that can hide a request's effect from the driver. */
const HIDING = ["restart", "lost", "hung", "500", "502", "503", "504", "html", "truncated"] as const;
/** Faults after which the request has had no effect, or has had its answer. */
const PLAIN = ["refused", "429", "proxy404", "echo", "expired", "slow"] as const;
/** With "omit", a list of resources lacks one of them. */
export const FAULT_KINDS = [...HIDING, ...PLAIN, "omit"] as const;

export interface Mishap {
  kind: (typeof FAULT_KINDS)[number];
  on: "write" | "read" | "login" | "list";
  /** How many such requests of the step's cluster pass first. Default 0. */
  skip?: number;
  /** How many in a row are hit. Default 1. */
  times?: number;
  /** When the cloud acts on a request whose answer is hidden, counted from the driver's giving up. Default: never. */
  landsMs?: number;
}

export type Action =
  /** Adds a Machine, unless one has that name. The second class differs from the first in its name alone. */
  | { do: "add"; name: string; second?: boolean }
  /** Leaves room for `spare` more, where the cloud has quotas. */
  | { do: "limit"; of: (typeof QUOTAS)[number]; spare: number }
  /** The next seven take the cluster's Machine at `pick`, counting round. */
  | { do: "remove"; pick: number }
  /** A create pass on a cached copy that has no provider ID yet, as MCM makes after its own success. */
  | { do: "stalePass"; pick: number }
  | { do: "status"; pick: number }
  | { do: "attachVolume"; pick: number }
  /** Strips its finalizer, so that it goes with no call. As in MCM, its name does not come back. */
  | { do: "abandon"; pick: number }
  /** A person stops its server. */
  | { do: "stop"; pick: number }
  /** A person removes its server, which detaches a root volume. */
  | { do: "detach"; pick: number }
  /** A person boots or renames the disk at `pick`, of all that the drivers have made. */
  | { do: "boot" | "rename"; pick: number }
  /** An orphan pass that acts on its list `lagMs` after it came. */
  | { do: "collect"; lagMs: number }
  /** "fill" takes the hosts away and "squeeze" the room for disks. "free" gives all back, and lifts the quotas. */
  | { do: "restart" | "fill" | "squeeze" | "free" };

/** The fault is armed and the action begins. The next step follows after `waitMs`, whatever is still running. */
export type Step = Action & { in: ClusterName; fault?: Mishap; waitMs?: number };

export interface Schedule {
  /** Names under which unmarked servers run from the start. */
  strangers?: string[];
  /**
   * All that tells cluster b from a: its namespace, or its project or region, from where its login sees a's too.
   * Default: its tags and its namespace.
   */
  apart?: "namespace" | "place";
  /** One driver serves both clusters, if their namespaces differ. Default: each has its own. */
  shared?: boolean;
  /** Seeds the latencies and the driver's jitter. */
  jitter?: number;
  steps: Step[];
}

/** Objects with a prototype, which print as they are typed. */
const record = <T>(model: { [K in keyof T]: fc.Arbitrary<T[K]> }) => fc.record(model, { noNullPrototype: true });
const sometimes = <T>(value: fc.Arbitrary<T>, oneIn: number) =>
  fc.oneof(
    { withCrossShrink: true },
    { arbitrary: fc.constant(undefined), weight: oneIn - 1 },
    { arbitrary: value, weight: 1 },
  );

const target = fc.oneof(
  { arbitrary: record({ on: fc.constant("write" as const), skip: fc.nat(5) }), weight: 6 },
  { arbitrary: record({ on: fc.constant("read" as const), skip: fc.nat(20) }), weight: 4 },
  { arbitrary: record({ on: fc.constant("login" as const) }), weight: 1 },
);
const symptom = fc.oneof(
  {
    arbitrary: record({
      kind: fc.oneof(fc.constantFrom(...HIDING), fc.constantFrom("lost" as const, "restart" as const)),
      landsMs: fc.constantFrom(undefined, 0, 0, 1.5 * SECOND, 4 * SECOND, LATE_WRITE_MS - SECOND),
    }),
    weight: 5,
  },
  { arbitrary: record({ kind: fc.constantFrom(...PLAIN) }), weight: 2 },
);
/** Reads are tried five times, so only a longer run of faults reaches the code above the HTTP client. */
const times = sometimes(fc.constantFrom(2, 6, 12), 3);
const omission = record<Mishap>({
  kind: fc.constant("omit"),
  on: fc.constant("list"),
  skip: fc.nat(4),
  times: sometimes(fc.constant(3), 3),
});
const fault = fc.oneof(
  {
    arbitrary: fc.tuple(symptom, target, times).map(([what, where, times]): Mishap => ({ ...what, ...where, times })),
    weight: 7,
  },
  { arbitrary: omission, weight: 1 },
);

const pick = fc.nat(NAMES.length - 1);
const add = record<Action>({
  do: fc.constant("add"),
  name: fc.constantFrom("m-1", ...NAMES),
  second: sometimes(fc.constant(true), 3),
});
const limit = record<Action>({ do: fc.constant("limit"), of: fc.constantFrom(...QUOTAS), spare: fc.nat(1) });
const weighted = (weight: number, arbitrary: fc.Arbitrary<Action>) => ({ weight, arbitrary });
const anyAction = fc.oneof(
  weighted(5, add),
  weighted(2, limit),
  weighted(6, record({ do: fc.constant("remove"), pick })),
  weighted(4, record({ do: fc.constantFrom("stalePass", "status", "attachVolume", "attachVolume"), pick })),
  weighted(5, record({ do: fc.constantFrom("abandon", "stop", "detach", "boot", "rename"), pick })),
  weighted(4, record({ do: fc.constant("collect"), lagMs: fc.constantFrom(0, 2 * SECOND, 30 * SECOND, 5 * MINUTE) })),
  weighted(4, record({ do: fc.constantFrom("restart", "fill", "fill", "squeeze", "free") })),
);

const circumstances = record({
  in: fc.constantFrom<ClusterName[]>("a", "a", "a", "b"),
  fault: fc.option(fault, { nil: undefined, freq: 3 }),
  waitMs: fc.constantFrom(undefined, 300, SECOND, 3 * SECOND, 12 * SECOND, MINUTE, 4 * MINUTE),
});
const stepOf = (action: fc.Arbitrary<Action>) =>
  fc.tuple(action, circumstances).map(([what, how]): Step => ({ ...what, ...how }));

/** A Machine keeps its parts through a shortage. By chance, the steps that endanger them would seldom line up. */
const shortage: Step[] = [
  { do: "fill", in: "a" },
  { do: "add", name: "m-1", in: "a", waitMs: MINUTE },
];
const hungryNeighbour: Step[] = [
  { do: "squeeze", in: "a", waitMs: 20 * SECOND },
  { do: "add", name: "m-10", in: "b", waitMs: MINUTE },
];
/** The Machine is abandoned, or its neighbour wants its room, and a person may have touched its disk. */
const afterShortage = fc
  .tuple(fc.constantFrom("boot", "rename", "status"), fc.boolean())
  .map(([act, abandoned]): Step[] => [
    ...shortage,
    // The cloud has room only while the person's guest starts, between two of the Machine's attempts.
    { do: "free", in: "a" },
    { do: act, pick: 0, in: "a", waitMs: 12 * SECOND },
    { do: "fill", in: "a", waitMs: 4 * MINUTE },
    ...(abandoned ? [{ do: "abandon", pick: 0, in: "a" } as const] : hungryNeighbour),
  ]);
/** Its next attempt works, perhaps unseen, and its server is stopped before the neighbour wants room. */
const afterRecovery = fc
  .nat(24)
  .map((skip): Step[] => [
    ...shortage,
    { do: "free", in: "a", fault: { kind: "503", on: "read", skip, times: 6 }, waitMs: 4 * MINUTE },
    { do: "stop", pick: 0, in: "a" },
    ...hungryNeighbour,
  ]);

/** Several Machines of both classes wait, under a quota, and the driver is restarted meanwhile. */
const restartInHold = fc
  .tuple(fc.array(stepOf(add), { minLength: 2, maxLength: 4 }), stepOf(limit), circumstances)
  .map(([adds, quota, how]): Step[] => [...shortage, quota, ...adds, { do: "restart", ...how }]);

const opening = fc.oneof(
  // Most actions need a Machine, so each schedule begins by adding one.
  {
    arbitrary: record({ shared: sometimes(fc.constant(true), 4), steps: stepOf(add).map((step) => [step]) }),
    weight: 5,
  },
  { arbitrary: record({ shared: fc.constant(true), steps: fc.oneof(afterShortage, afterRecovery) }), weight: 1 },
  { arbitrary: record({ shared: sometimes(fc.constant(true), 2), steps: restartInHold }), weight: 1 },
);
const setting = record({
  strangers: sometimes(fc.uniqueArray(fc.constantFrom(...NAMES), { minLength: 1, maxLength: 2 }), 2),
  apart: fc.constantFrom(undefined, undefined, "namespace" as const, "place" as const),
  jitter: sometimes(fc.integer({ min: 1, max: 999 }), 2),
});

export const schedules: fc.Arbitrary<Schedule> = fc
  .tuple(setting, opening, fc.array(stepOf(anyAction), { maxLength: 10 }))
  .map(([where, { shared, steps }, more]) => ({ ...where, shared, steps: [...steps, ...more] }));
