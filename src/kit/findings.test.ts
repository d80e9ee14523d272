import { expect, it } from "vitest";
import { DriverError } from "./errors.js";
import { invalidField } from "./faults.js";
import { FindingList } from "./findings.js";

const newFindings = () => new FindingList(new AbortController().signal);

it("goes on past a step that fails, and blames the field that the failure names", async () => {
  const findings = newFindings();
  await findings.step(["a"], () => Promise.reject(new DriverError("Unavailable", "down")));
  await findings.step(["b"], () => Promise.reject(invalidField(["c"], "is wrong")));
  await findings.optionalStep(["d"], () => Promise.reject(new DriverError("PermissionDenied", "no")));
  expect(findings.all).toEqual([
    { level: "fault", path: ["a"], message: "down" },
    { level: "fault", path: ["c"], message: "is wrong" },
    { level: "warning", path: ["d"], message: "not proven: no" },
  ]);
});

it("blames no class for a bug", async () => {
  await expect(newFindings().step([], () => Promise.reject(new TypeError("a bug")))).rejects.toThrow("a bug");
});

const cores = { name: "cores", limit: 20, used: 9, perMachine: 4 };

it.each([
  [[cores, { name: "ports", limit: 5, used: 0, perMachine: 1 }], { level: "ok", room: 2 }],
  [[{ ...cores, used: 25 }], { level: "warning", room: 0 }],
  [[{ ...cores, limit: -1 }], { message: "no quota limits this class" }],
  [[{ ...cores, limit: 0, perMachine: 0 }], { message: "no quota limits this class" }],
])("counts the room under %j", (quotas, finding) => {
  const findings = newFindings();
  findings.roomUnder(quotas);
  expect(findings.all).toMatchObject([finding]);
});

it("does not call a class unlimited whose quota it could not read", () => {
  const findings = newFindings();
  findings.roomUnder([undefined, { ...cores, limit: -1 }]);
  expect(findings.all).toEqual([]);
});
