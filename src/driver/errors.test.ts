import { status } from "@grpc/grpc-js";
import { expect, it } from "vitest";
import { TransportError } from "../support/http/types.js";
import { WaitTimeout } from "../support/poll.js";
import { CODES, DriverError } from "./errors.js";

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

it("numbers the codes as gRPC does", () => {
  const names = CODES.map((_, number) => status[number].replaceAll("_", "").replace("CANCELLED", "CANCELED"));
  expect(CODES.map((code) => code.toUpperCase())).toEqual(names);
});

it("keeps its code and kind when a clause is added", () => {
  const error = new DriverError("ResourceExhausted", "over quota.", { reclaimable: true }).adding("the port is kept");
  expect(error).toMatchObject({
    code: "ResourceExhausted",
    reclaimable: true,
    message: "over quota; the port is kept",
  });
});
