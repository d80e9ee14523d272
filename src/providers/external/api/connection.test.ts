import { expect, it } from "vitest";
import { startRig } from "../../../../test/external/rig.js";

it.each([
  ["a rate limit is reached (HTTP 429)", 429, {}],
  ["the answer is a redirect (HTTP 302)", 302, { location: "https://127.0.0.1:2/login" }],
])("says of a gateway's text that %s", async (message, status, headers) => {
  const { driver, call, intercept } = await startRig();
  intercept(() => [status, "Sorry", headers]);
  await expect(driver.listMachines(call())).rejects.toThrow(message);
});

it("lists while 16 creates hang in admission", async () => {
  const { driver, call, intercept } = await startRig();
  const hung: (() => void)[] = [];
  intercept(({ method }) =>
    method === "POST" ? new Promise((resume) => hung.push(() => resume(undefined))) : undefined,
  );
  const creates = Promise.allSettled(
    Array.from({ length: 16 }, (_, index) => driver.createMachine(call({}, { name: `m-${index}` }))),
  );
  await expect.poll(() => hung.length, { timeout: 60_000 }).toBe(16);

  expect((await driver.listMachines(call())).machines).toEqual([]);
  for (const resume of hung) resume();
  await creates;
});
