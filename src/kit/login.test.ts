import { expect, it, vi } from "vitest";
import { createTestClock } from "../conformance/test-clock.js";
import { MINUTE } from "../support/clock.js";
import { DriverError } from "./errors.js";
import { Login } from "./login.js";

const { signal } = new AbortController();
const rejection = new DriverError("Unauthenticated", "who are you?");

function setUp(options = {}) {
  const clock = createTestClock();
  let tokens = 0;
  const logIn = vi.fn(async () => ++tokens);
  return { clock, logIn, login: new Login(clock, { logIn, ...options }) };
}

it("renews a token once for all the calls that it failed", async () => {
  const { login } = setUp();
  const work = async (token: number) => (token === 1 ? Promise.reject(rejection) : token);
  expect(await Promise.all([1, 2, 3].map(() => login.use(signal, work)))).toEqual([2, 2, 2]);
});

it("renews a token before its end", async () => {
  const { login, clock } = setUp({ usableMs: () => MINUTE });
  expect([await login.token(signal), await login.token(signal)]).toEqual([1, 1]);
  clock.advance(MINUTE);
  expect(await login.token(signal)).toBe(2);
});

it("repeats a rejected login only after a minute", async () => {
  const { login, logIn, clock } = setUp();
  logIn.mockRejectedValueOnce(rejection);
  await expect(login.token(signal)).rejects.toBe(rejection);
  clock.advance(MINUTE - 1);
  await expect(login.token(signal)).rejects.toBe(rejection);
  clock.advance(1);
  expect(await login.token(signal)).toBe(1);
});

it("repeats a login at once that failed for another reason, and never takes it for a write", async () => {
  const { login, logIn } = setUp();
  logIn.mockRejectedValueOnce(new DriverError("Unavailable", "lost", { outcomeUnknown: true }));
  await expect(login.token(signal)).rejects.toMatchObject({ code: "Unavailable", outcomeUnknown: false });
  expect(await login.token(signal)).toBe(1);
});

it("does not log in for every call to a service that rejects all tokens, and still serves the others", async () => {
  const { login, logIn } = setUp();
  for (let call = 0; call < 20; call++) {
    await expect(login.use(signal, () => Promise.reject(rejection))).rejects.toBe(rejection);
  }
  expect(logIn).toHaveBeenCalledTimes(2);
  expect(await login.use(signal, async (token) => token)).toBe(2);
});

it("sends a rejected key once a minute", async () => {
  const { login, clock } = setUp({ isStatic: true });
  const work = vi.fn(() => Promise.reject(rejection));
  for (let call = 0; call < 4; call++) {
    await expect(login.use(signal, work)).rejects.toBe(rejection);
    clock.advance(MINUTE / 2);
  }
  expect(work).toHaveBeenCalledTimes(2);
});
