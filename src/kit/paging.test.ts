import { expect, it, vi } from "vitest";
import { readPages } from "./paging.js";

it("hands each page's token to the next read", async () => {
  const read = async (token = "") => ({ items: [token], next: token.length < 2 ? `${token}x` : undefined });
  expect(await readPages("list", read)).toEqual(["", "x", "xx"]);
});

it.each([
  { perPage: 0, reads: 1000, limit: "1000 pages" },
  { perPage: 1000, reads: 51, limit: "50000 entries" },
])("fails an endless list at $limit", async ({ perPage, reads, limit }) => {
  const read = vi.fn(async () => ({ items: Array(perPage).fill(0), next: "more" }));
  await expect(readPages("list servers", read)).rejects.toMatchObject({
    code: "Internal",
    message: `could not list servers: the list goes on past the driver's limit of ${limit}`,
  });
  expect(read).toHaveBeenCalledTimes(reads);
});
