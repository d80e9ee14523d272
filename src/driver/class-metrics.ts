/** The series by class. They are made anew at each scrape, so that a class which is forgotten leaves none. */
import Counter from "prom-client/lib/counter.js";
import Gauge from "prom-client/lib/gauge.js";
import type Registry from "prom-client/lib/registry.js";
import { amountOf, countByKind } from "../kit/parts.js";
import type { ClassInput } from "../kit/provider.js";
import { type Clock, SECOND } from "../support/clock.js";
import { objectKey } from "../support/object-key.js";
import { GIB } from "../support/units.js";
import type { CapacityHold } from "./hold.js";
import type { HoldStatus } from "./hold-status.js";
import { HOLD_SERIES, RESOURCE_SERIES } from "./series-names.js";
import { UNSEEN_MS } from "./sightings.js";

const CLASS_LABELS = ["provider", "class_namespace", "class"] as const;

interface Series {
  name: string;
  help: string;
  /** A label beside those of the class. */
  label?: string;
}

/** Values by that label, which is empty where a series has none. */
type Values = Iterable<readonly [string, number]>;

const COUNTERS = {
  held: { name: "mcm_driver_held_creates_total", help: "Creates answered from a hold, with no cloud request." },
  made: { name: RESOURCE_SERIES.made, help: "Resources that creates have made.", label: "resource" },
  reused: {
    name: RESOURCE_SERIES.reused,
    help: "Resources that an earlier attempt made and a later one used.",
    label: "resource",
  },
  released: {
    name: RESOURCE_SERIES.released,
    help: "Resources that the class's waiting Machines kept, and that were deleted because another Machine needed the room.",
    label: "resource",
  },
  swept: {
    name: RESOURCE_SERIES.swept,
    help: "Resources without a Machine that the orphan collector has deleted, by the class that listed them.",
    label: "resource",
  },
  fellBack: {
    name: "mcm_driver_fallback_flavors_total",
    help: "Servers that got a fallback flavor, since no host had room for their class's own.",
    label: "flavor",
  },
} satisfies Record<string, Series>;

const always =
  (value: (status: HoldStatus | undefined) => number) =>
  (status: HoldStatus | undefined): Values => [["", value(status)]];
const whileHeld =
  (values: (status: HoldStatus) => Values) =>
  (status: HoldStatus | undefined): Values =>
    status ? values(status) : [];

const GAUGES: (Series & { values(status: HoldStatus | undefined): Values })[] = [
  {
    name: HOLD_SERIES.onHold,
    help: "1 for a class whose Machines are waiting for capacity, and else 0.",
    values: always((status) => (status ? 1 : 0)),
  },
  {
    name: HOLD_SERIES.waiting,
    help: "Machines that are waiting for capacity.",
    values: always((status) => status?.waiting ?? 0),
  },
  {
    name: HOLD_SERIES.start,
    help: "Unix time at which the hold began. After a restart it is when the oldest waiting Machine was created.",
    values: whileHeld(({ beganAt }) => [["", beganAt / SECOND]]),
  },
  {
    name: HOLD_SERIES.nextAttempt,
    help: "Unix time from which the held class may ask the cloud again. It is now if an attempt is due.",
    values: whileHeld(({ nextAttemptAt }) => [["", nextAttemptAt / SECOND]]),
  },
  {
    name: HOLD_SERIES.shortage,
    help: "1 for each resource that the held class's latest attempt lacked.",
    label: "resource",
    values: whileHeld(({ lacks }) => lacks.map((resource) => [resource, 1])),
  },
  {
    name: HOLD_SERIES.keptParts,
    help: "Volumes, ports and stopped clones that the held class's Machines keep for their next attempt.",
    label: "resource",
    values: whileHeld(({ kept }) => countByKind(kept)),
  },
  {
    name: HOLD_SERIES.keptBytes,
    help: "Disk space that the held class's Machines keep.",
    values: whileHeld(({ kept }) => [["", Math.round(amountOf(kept, "storage") * GIB)]]),
  },
];

/** Adds 1 to one of a class's counters. */
export type Count = (counter: keyof typeof COUNTERS, label?: string) => void;

interface KnownClass {
  labels: Record<(typeof CLASS_LABELS)[number], string>;
  calledAt: number;
  counts: Map<string, Map<string, number>>;
}

export class ClassMetrics {
  readonly #clock: Clock;
  /** Least recently called first. */
  readonly #classes = new Map<string, KnownClass>();

  constructor(registry: Registry, clock: Clock, hold: CapacityHold) {
    this.#clock = clock;
    for (const [counter, series] of Object.entries(COUNTERS)) {
      registry.registerMetric(new Counter(this.#configure(series, ({ counts }) => counts.get(counter) ?? [])));
    }
    for (const { values, ...series } of GAUGES) {
      registry.registerMetric(new Gauge(this.#configure(series, (_, key) => values(hold.statusOf(key, clock.now())))));
    }
  }

  /** Notes a call for the class, which keeps its series. */
  called(provider: string, machineClass: ClassInput["machineClass"]): Count {
    const key = objectKey(machineClass);
    const { counts = new Map<string, Map<string, number>>() } = this.#classes.get(key) ?? {};
    const labels = { provider, class_namespace: machineClass.namespace, class: machineClass.name };
    this.#classes.delete(key);
    this.#classes.set(key, { labels, calledAt: this.#clock.now(), counts });
    this.#forgetOld();
    return (counter, label = ""): void => {
      const values = counts.get(counter) ?? new Map<string, number>();
      counts.set(counter, values.set(label, (values.get(label) ?? 0) + 1));
    };
  }

  #configure({ name, help, label }: Series, valuesOf: (known: KnownClass, key: string) => Values): Configuration {
    const fill = (metric: Counter | Gauge): void => {
      this.#forgetOld();
      metric.reset();
      for (const [key, known] of this.#classes) {
        for (const [text, value] of valuesOf(known, key))
          metric.inc({ ...known.labels, ...(label && { [label]: text }) }, value);
      }
    };
    const labelNames = [...CLASS_LABELS, ...(label ? [label] : [])];
    return {
      name,
      help,
      labelNames,
      registers: [],
      collect(): void {
        fill(this);
      },
    };
  }

  #forgetOld(): void {
    for (const [key, { calledAt }] of this.#classes) {
      if (calledAt >= this.#clock.now() - UNSEEN_MS) break;
      this.#classes.delete(key);
    }
  }
}

interface Configuration {
  name: string;
  help: string;
  labelNames: string[];
  registers: [];
  collect(this: Counter | Gauge): void;
}
