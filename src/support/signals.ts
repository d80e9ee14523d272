import { setMaxListeners } from "node:events";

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

/** Like `Promise.all`, but waits for every part before it fails, so that no write outlives its call. */
export async function allDone<T extends readonly unknown[] | []>(
  parts: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(parts);
  return Promise.all(parts);
}
