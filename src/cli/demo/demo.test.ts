import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { run } from "../../../test/cli/command.js";
import { simulators } from "../registry.js";

/** The closing table's figures, by the label of their row. */
function tableOf(output: string): Record<string, number[]> {
  const rows = [...output.matchAll(/^([a-zA-Z][a-zA-Z ]*?)((?: {3,}\d+){6})$/gm)];
  return Object.fromEntries(rows.map(([, label, figures]) => [label, figures.trim().split(/ +/).map(Number)]));
}

it("tells the story on every simulator, and on OpenStack by default", async () => {
  const others = Object.keys(simulators).filter((name) => name !== "openstack");
  const runs = await Promise.all(["", ...others].map((name) => run(`demo ${name.toUpperCase()}`)));
  for (const { status, stdout, stderr } of runs) {
    expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
    expect(stdout).not.toContain("\x1b");
    expect(stdout.replace(/\s+/g, " ")).toMatch(
      /27 creates got "waiting for room: out of hosts". The cloud saw 0 requests/,
    );
  }
  expect(runs[0].stdout).toContain("The cloud now holds 0 servers, 3 volumes, 3 ports.");
  expect(tableOf(runs[0].stdout)).toMatchObject({
    logins: [1, 0, 0, 0, 0, 1],
    "servers created": [3, 0, 1, 3, 0, 7],
    "volumes created": [3, 0, 0, 0, 0, 3],
    "volumes deleted": [0, 0, 0, 0, 3, 3],
    "ports created": [3, 0, 0, 0, 0, 3],
    "ports deleted": [0, 0, 0, 0, 3, 3],
  });
  const [, quoted] = /```text\n(What the cloud saw.*?)```/s.exec(readFileSync("README.md", "utf8"));
  expect(runs[0].stdout).toContain(quoted);
});

it("refuses an unknown provider, and names the nearest", async () => {
  expect(await run("demo opnstack")).toEqual({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining('(did you mean "openstack"?)'),
  });
});
