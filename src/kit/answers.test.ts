import { expect, it } from "vitest";
import { finalClassesOf } from "../conformance/output.js";
import { AnswerError } from "./answers.js";

const answer = (status: number) => ({ status, statusText: "", headers: {}, text: "" });

it.each([
  [200, "Unavailable", true],
  [504, "Unavailable", true],
  [429, "Unavailable", false],
  [401, "Unauthenticated", false],
  [403, "PermissionDenied", false],
  [404, "FailedPrecondition", false],
])("takes a stranger's page with status %i for %s", (status, code, outcomeUnknown) => {
  expect(new AnswerError("start", answer(status), { cloud: "Cirrus" })).toMatchObject({ code, outcomeUnknown });
});

it("gives the cloud's reason, status and request ID", () => {
  const error = new AnswerError("start", answer(400), { cloud: "Cirrus", reason: "too big", requestID: "req-1" });
  expect(error.message).toBe("could not start: too big (HTTP 400, request req-1)");
});

it.each([429, 498])(
  "names a rate limit by status %i alone, in words that Gardener does not take as final",
  (status) => {
    const error = new AnswerError("start", { ...answer(status), text: "Too Many Requests" }, { cloud: "Cirrus" });
    expect([error.message, finalClassesOf(error)]).toEqual([
      `could not start: a rate limit is reached (HTTP ${status})`,
      [],
    ]);
  },
);
