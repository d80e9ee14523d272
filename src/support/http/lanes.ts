/** Bounds the work in flight in each named lane, so that a lane that hangs delays no other. */
export interface Lanes {
  /** Runs `work` once the lane has a free slot, in order of arrival. `signal` ends only the wait for the slot. */
  run<T>(name: string, signal: AbortSignal, work: () => Promise<T>): Promise<T>;
  /** The names of the lanes that have work. Idle lanes are not kept in memory. */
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
        // The slot goes directly to the next in the queue, so that a new arrival cannot take it first.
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
