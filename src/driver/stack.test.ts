import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, inject, it } from "vitest";
import { startStubDriver, stubClass } from "../../test/support/stub-provider.js";
import { requestFor } from "../conformance/requests.js";
import { DriverError } from "../kit/errors.js";
import { readableStack } from "./stack.js";

async function failureLineOf(error: Error) {
  const { driver, provider, lines } = startStubDriver();
  provider.createMachine.mockRejectedValueOnce(error);
  await expect(driver.createMachine(requestFor(stubClass, "m"))).rejects.toMatchObject({
    code: "Internal",
    unexpected: undefined,
  });
  expect(lines.join()).not.toContain("correct horse");
  return lines.map((line) => JSON.parse(line)).find(({ code }) => code === "Internal");
}

it("logs where an unexpected error came from, and no secret", async () => {
  const { stack, msg } = await failureLineOf(new TypeError("cannot read\n    at correct horse"));
  expect(msg).toContain("cannot read");
  expect(stack).toContainEqual(expect.stringMatching(/stack\.test\.ts:\d+/));
});

it("logs no stack for a failure of the cloud", async () => {
  expect(await failureLineOf(new DriverError("Internal", "the cloud broke"))).not.toHaveProperty("stack");
});

it("turns a position in the bundle into one in the source", () => {
  const words = "what was kept could not be released";
  const folder = dirname(inject("command"));
  const read = (file: string) => readFileSync(file, "utf8").split("\n");
  const chunk = readdirSync(folder)
    .map((name) => join(folder, name))
    .find((file) => file.endsWith(".js") && read(file).some((line) => line.includes(words)));
  const row = read(chunk).findIndex((line) => line.includes(words));
  const position = `${pathToFileURL(chunk)}:${row + 1}:${read(chunk)[row].indexOf(words) + 1}`;

  const sourceRow = read(join(import.meta.dirname, "release.ts")).findIndex((line) => line.includes(words));
  expect(readableStack({ stack: `Error: x\n    at t (${position})` }, [])).toEqual([
    expect.stringContaining(`at t (src/driver/release.ts:${sourceRow + 1}:`),
  ]);
});
