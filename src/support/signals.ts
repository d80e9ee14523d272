import { setMaxListeners } from "node:events";

/**
 * The abort reason for whatever a finished piece of work has left running, such as other reads after one has failed.
 */
export const ENDED = new DOMException("the work that this was a part of has ended", "AbortError");

/** Stops waiting for shared work when this caller's signal aborts. The work goes on for the others. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    else signal.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** An AbortController that any number of waits may listen to. */
export function createController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/**
 * Runs `work` under a controller that follows `parents`.
 * On Node 20, `AbortSignal.any` leaves a reference on a long-lived parent for every use; this leaves none.
 */
export async function withSignals<T>(
  parents: (AbortSignal | undefined)[],
  work: (controller: AbortController) => Promise<T>,
): Promise<T> {
  const controller = createController();
  const follow = (): void => controller.abort(parents.find((parent) => parent?.aborted)?.reason);
  for (const parent of parents) {
    if (parent?.aborted) follow();
    parent?.addEventListener("abort", follow);
  }
  try {
    return await work(controller);
  } finally {
    for (const parent of parents) parent?.removeEventListener("abort", follow);
  }
}

/** Like `Promise.all`, but waits for all promises before it rejects, so that no write outlives its call. */
export async function allDone<T extends readonly unknown[] | []>(
  parts: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(parts);
  return Promise.all(parts);
}

/** Work for several callers. Its signal aborts when the last of them has left, and when it ends. */
export class SharedWork<T> {
  readonly result: Promise<T>;
  readonly #controller = createController();
  #callers = 0;
  #hasEnded = false;
  #isAbandoned = false;

  constructor(work: (signal: AbortSignal) => Promise<T>) {
    this.result = work(this.#controller.signal);
    const end = (): void => {
      this.#hasEnded = true;
      this.#controller.abort(ENDED);
    };
    this.result.then(end, end);
  }

  /** True if all callers left before the work ended. A new caller must then start new work. */
  get isAbandoned(): boolean {
    return this.#isAbandoned;
  }

  /** Waits for the result. A caller that passes no signal keeps the work running until it ends. */
  async join(signal?: AbortSignal): Promise<T> {
    this.#callers++;
    try {
      return await (signal ? abortable(this.result, signal) : this.result);
    } finally {
      if (--this.#callers === 0 && !this.#hasEnded) {
        this.#isAbandoned = true;
        this.#controller.abort(ENDED);
      }
    }
  }
}
