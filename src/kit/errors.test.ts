import { status } from "@grpc/grpc-js";
import { expect, it } from "vitest";
import { TransportError } from "../support/http/types.js";
import { WaitTimeout } from "../support/poll.js";
import { CODES, DriverError } from "./errors.js";
import { outOf } from "./parts.js";

const request = { method: "GET", url: new URL("https://cloud.test/") } as const;

it.each([
  ["Unavailable", new TransportError("unsent", request, "refused")],
  ["Unavailable", new TransportError("lost", request, "broke")],
  ["FailedPrecondition", new TransportError("rejected", request, "TLS failed")],
  ["DeadlineExceeded", new WaitTimeout("waited")],
  ["Canceled", AbortSignal.abort().reason],
  ["Internal", new TypeError("a bug")],
  ["Internal", "not even an error"],
])("gives %s to %s", (code, caught) => {
  expect(DriverError.from(caught).code).toBe(code);
});

it("does not have a lasting fault retried every 5 s, and still leaves its outcome unknown", () => {
  const error = DriverError.from(new TransportError("lost", request, "too large", { lasting: true }));
  expect(error).toMatchObject({ code: "FailedPrecondition", outcomeUnknown: true });
});

it("numbers the codes as gRPC does", () => {
  const names = CODES.map((_, number) => status[number].replaceAll("_", "").replace("CANCELLED", "CANCELED"));
  expect(CODES.map((code) => code.toUpperCase())).toEqual(names);
});

it("keeps its shortages and parts when a clause is added", () => {
  const shortages = [{ resource: "volumes", scope: "project p" }];
  const kept = [{ kind: "port", id: "p-1", uses: [] }];
  expect(new DriverError(shortages, "over quota.").keeping(kept).adding("try later")).toMatchObject({
    code: "ResourceExhausted",
    shortages,
    kept,
    message: "over quota; kept for the next attempt: port p-1; try later",
  });
});

it("names only those scopes that are still open", () => {
  const error = new DriverError([...outOf("cores"), { resource: "hosts", scope: "zone a" }], "full");
  expect(error.within((resource) => `place of ${resource}`).shortages).toMatchObject([
    { resource: "cores", scope: "place of cores" },
    { resource: "hosts", scope: "zone a" },
  ]);
});
