/** A Machine must not wait for quota that its own useless parts take up: nothing else would ever free it. */
import { type DriverError, type Part, type Resource, type Shortage, shareOf } from "../../kit/index.js";
import { removeSpares } from "./adopt.js";
import type { CreateContext } from "./kept.js";
import { NO_PROOF } from "./proof.js";
import type { Spec } from "./spec.js";
import { kindsOf, takeSurvey } from "./survey.js";

const DELETABLE = ["available", "error", "error_restoring", "error_extending", "error_managing"];

/**
 * A class that now leaves ports or volumes to Nova may once have had them made ahead. They are looked for only when
 * their kind runs out. True if any went.
 */
export async function removeOutdated(context: CreateContext, spec: Spec, { shortages }: DriverError): Promise<boolean> {
  const lacks = (...resources: Resource[]): boolean => shortages.some(({ resource }) => resources.includes(resource));
  const madeAhead = kindsOf(spec);
  const ports = !madeAhead.ports && lacks("ports", "addresses");
  const volumes = !madeAhead.volumes && lacks("volumes", "storage");
  if (!ports && !volumes) return false;
  const found = await takeSurvey(context, { ports, volumes });
  await removeSpares(context, found);
  return found.servers.length === 0 && [...found.ports, ...found.volumes].some((one) => !context.kept.has(one));
}

/**
 * Only the Machine's deletion removes a volume without proof. If that would cover the lack, the failure is no shortage:
 * MCM's clock must run, so that it replaces the Machine.
 */
export function unlessSelfInflicted(error: DriverError, kept: readonly Part[]): DriverError {
  const stranded = kept.filter(({ stays, state = "" }) => stays === NO_PROOF && DELETABLE.includes(state));
  const isCovered = (shortage: Shortage): boolean => shareOf(stranded, shortage) >= (shortage.amount ?? 1);
  if (error.shortages.length === 0 || !error.shortages.every(isCovered)) return error;
  const named = stranded.map(({ id }) => `volume ${id}`).join(" and ");
  return error
    .with({ verdict: "FailedPrecondition" })
    .adding(`the quota is taken by ${named}, which this Machine cannot boot from: only its deletion removes it`);
}
