import { expect, it } from "vitest";
import { startRig } from "../../../test/stackit/rig.js";

const ANSWERS = [
  ["a rate limit is reached (HTTP 429)", { status: 429 }],
  ["the answer is a redirect (HTTP 302)", { status: 302, headers: { location: "http://127.0.0.1:1/login" } }],
] as const;

it.each(["/token", "/servers", "/volumes"].flatMap((path) => ANSWERS.map((answer) => [path, ...answer] as const)))(
  "says of plain text from %s that %s",
  async (path, message, init) => {
    const { list, simulator } = await startRig();
    simulator.intercept(({ url }, pass) => (url.includes(path) ? new Response("Sorry", init) : pass()));
    await expect(list()).rejects.toThrow(message);
  },
);
