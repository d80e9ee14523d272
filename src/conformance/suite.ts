/** The rules that every provider follows, as one suite. harness.ts says what a provider's author supplies. */
import { describe, it } from "vitest";
import { MINUTE } from "../support/clock.js";
import type { Case } from "./case.js";
import { absenceCases } from "./cases/absence.js";
import { auditCases } from "./cases/audit.js";
import { createCases } from "./cases/create.js";
import { deleteCases } from "./cases/delete.js";
import { errorCases } from "./cases/errors.js";
import { listCases } from "./cases/list.js";
import { loadCases } from "./cases/load.js";
import { lostAnswerCases } from "./cases/lost-answers.js";
import { notOursCases } from "./cases/not-ours.js";
import { orderingCases } from "./cases/ordering.js";
import { ownershipCases } from "./cases/ownership.js";
import { caseOfShortage, shortageCases } from "./cases/shortages.js";
import { statusCases } from "./cases/status.js";
import type { Backend, Harness } from "./harness.js";
import { withRig } from "./rig.js";

/** Vitest's default of 5 s is too short for most cases. */
const TIMEOUT_MS: Record<Backend["kind"], number> = { embedded: 2 * MINUTE, service: 10 * MINUTE };

const rulesFor = ({ shortages }: Backend): Record<string, Case[]> => ({
  "a create makes only what is missing": createCases,
  "a write whose response was lost is not resent blindly": lostAnswerCases,
  "only the Machine's own resources are touched": [...ownershipCases, ...notOursCases],
  "status succeeds only for a fully provisioned machine": statusCases,
  "a resource is absent only when the cloud says so": absenceCases,
  "a delete succeeds only when all is gone": deleteCases,
  "a list is safe input for the orphan collector": [...listCases, ...auditCases],
  "calls for one Machine run in order": orderingCases,
  "errors say what happened": [...errorCases, ...shortageCases, ...shortages.map(caseOfShortage)],
  "the load on the cloud stays low": loadCases,
});

/** Declares the suite for one backend. Call it at the top level of a Vitest test file. */
export function describeConformance<H extends Harness>(backend: Backend<H>): void {
  const cases = Object.entries(rulesFor(backend)).flatMap(([rule, ofRule], index) =>
    ofRule.map((one) => ({
      ...one,
      title: `rule ${index + 1}, ${rule}: ${one.title}`,
      alone: backend.kind === "service" && one.turnsKnob,
    })),
  );

  describe(`conformance of ${backend.name}`, () => {
    // Vitest runs only adjacent tests concurrently, so the cases that must run alone come last.
    for (const { title, needs = [], alone, run } of cases.toSorted((a, b) => Number(!!a.alone) - Number(!!b.alone))) {
      const lacking = needs.find((capability) => backend.lacks[capability] !== undefined);
      if (lacking) it.concurrent.skip(`${title} (lacks ${lacking}: ${backend.lacks[lacking]})`);
      else (alone ? it : it.concurrent)(title, () => withRig(backend, run), TIMEOUT_MS[backend.kind]);
    }
  });
}
