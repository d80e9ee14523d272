/** A promise that a test settles, to hold something back until then. */
export interface Gate<T> {
  promise: Promise<T>;
  open(value: T): void;
  fail(reason: unknown): void;
}

export function gate<T = void>(): Gate<T> {
  let open!: Gate<T>["open"];
  let fail!: Gate<T>["fail"];
  const promise = new Promise<T>((resolve, reject) => {
    open = resolve;
    fail = reject;
  });
  return { promise, open, fail };
}
