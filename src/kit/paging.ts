import { DriverError } from "./errors.js";

/** A project of 100,000 servers fits, even in pages of 100. */
export const MAX_PAGES = 1000;
const MAX_ITEMS = 50_000;

/** One page of a cloud's list, for `readPages`. */
export interface Page<T> {
  /** The page's entries. Leave out those that you do not need, so that they do not count towards the limit. */
  items: T[];
  /** The token, marker or URL that requests the next page. Absent on the last page. */
  next?: string | undefined;
}

/**
 * Reads all pages of a list and returns their items. `read` gets undefined for the first page, and then each page's
 * `next`. Past 1,000 pages or 50,000 items it throws, because a shortened list would make resources seem absent.
 * `action` completes the error message "could not …", as in "list servers".
 */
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
