/** Bounds the work in flight in each named lane, so that a lane that hangs delays no other. */
export interface Lanes {
  /** Waits for a place, in order of arrival. `signal` ends only that wait. */
  run<T>(name: string, signal: AbortSignal, work: () => Promise<T>): Promise<T>;
  /** The lanes that have work. No other takes up memory. */
  busy(): string[];
}

interface Lane {
  running: number;
  waiting: Set<() => void>;
}

export function createLanes(width: number): Lanes {
  const lanes = new Map<string, Lane>();
  return {
    async run<T>(name: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
      signal.throwIfAborted();
      const lane = lanes.get(name) ?? { running: 0, waiting: new Set() };
      lanes.set(name, lane);
      if (lane.running < width) lane.running++;
      else await queueUp(lane, signal);
      try {
        signal.throwIfAborted();
        return await work();
      } finally {
        // The place is handed on, so that no newcomer slips in between.
        const [admitNext] = lane.waiting;
        if (admitNext) admitNext();
        else if (--lane.running === 0) lanes.delete(name);
      }
    },
    busy: (): string[] => [...lanes.keys()],
  };
}

function queueUp({ waiting }: Lane, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const admit = (): void => {
      waiting.delete(admit);
      signal.removeEventListener("abort", leave);
      resolve();
    };
    const leave = (): void => {
      waiting.delete(admit);
      reject(signal.reason);
    };
    waiting.add(admit);
    signal.addEventListener("abort", leave, { once: true });
  });
}
