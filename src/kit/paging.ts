import { DriverError } from "./errors.js";

/** A project of 100,000 servers fits, even in pages of 100. */
export const MAX_PAGES = 1000;
const MAX_ITEMS = 50_000;

export interface Page<T> {
  /** Those that the caller wants. */
  items: T[];
  /** What asks for the next page. Absent on the last. */
  next?: string | undefined;
}

/** Every page's items. Past a limit it fails, as a shorter list would pass for absence. `action` completes "could not …". */
export async function readPages<T>(
  action: string,
  read: (token: string | undefined) => Promise<Page<T>>,
): Promise<T[]> {
  const all: T[] = [];
  const tooLong = (limit: string): DriverError =>
    new DriverError("Internal", `could not ${action}: the list goes on past the driver's limit of ${limit}`);
  for (let pages = 0, token: string | undefined; pages < MAX_PAGES; pages++) {
    const { items, next } = await read(token);
    if (all.length + items.length > MAX_ITEMS) throw tooLong(`${MAX_ITEMS} entries`);
    all.push(...items);
    if (!next) return all;
    token = next;
  }
  throw tooLong(`${MAX_PAGES} pages`);
}
