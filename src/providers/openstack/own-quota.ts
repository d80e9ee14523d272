/**
 * Keeps a Machine from waiting for quota that its own unusable ports or volumes take up, since nothing would free it.
 */
import { type DriverError, type Part, type Resource, type Shortage, shareOf } from "../../kit/index.js";
import { removeSpares } from "./adopt.js";
import type { CreateContext } from "./kept.js";
import { NO_PROOF } from "./proof.js";
import type { Spec } from "./spec.js";
import { kindsOf, takeSurvey } from "./survey.js";

const DELETABLE = ["available", "error", "error_restoring", "error_extending", "error_managing"];

/**
 * Deletes ports or volumes that the driver created for the Machine before its class changed to let Nova create them. It
 * looks for them only when the create has run out of that kind of resource. Returns true if it deleted any.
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
 * Turns a capacity shortage into `FailedPrecondition` if the Machine's own old volume causes it. A volume that may hold
 * data is deleted only together with its Machine. So the creation timeout must not be extended, and MCM has to replace
 * the Machine.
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
