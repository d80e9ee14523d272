/** Verifies that the driver can publish requests. Only the service knows whether it can fulfil them. */
import { randomUUID } from "node:crypto";
import type { Findings } from "../../kit/index.js";
import type { Secrets } from "./api/secrets.js";
import { type ClassContext, machinesOf, secretsOf } from "./context.js";
import { requestsOf } from "./ownership.js";
import { MAX_PAYLOAD_BYTES, payloadBytes } from "./secret.js";

const VERBS = ["get", "list", "create", "patch", "delete"];
const MACHINE_VERBS = ["get", "patch"];

export async function check(context: ClassContext, _: unknown, findings: Findings): Promise<void> {
  await findings.step([], () => checkCluster(context, findings));
  const size = `user data and providerSpec have ${payloadBytes(context)} of ${MAX_PAYLOAD_BYTES} bytes`;
  if (context.secret.userData?.length) findings.add("ok", ["secret", "userData"], size);
  else findings.add("warning", ["secret", "userData"], "is empty, so the service gets no token");
  findings.add("ok", [], "only the service knows how many more fit");
}

async function checkCluster(context: ClassContext, findings: Findings): Promise<void> {
  const secrets = secretsOf(context);
  const { namespace } = context.machineClass;
  const allowed = await Promise.all(VERBS.map((verb) => secrets.may(verb)));
  const missing = VERBS.filter((_, index) => !allowed[index]);
  const rights = (verbs: string[]): string => `${verbs.join(", ")} Secrets in namespace ${secrets.namespace}`;
  if (missing.length > 0) findings.add("fault", [], `logged in, but may not ${rights(missing)}`);
  else findings.add("ok", [], `logged in, and may ${rights(VERBS)}`);

  const onMachines = await Promise.all(MACHINE_VERBS.map((verb) => machinesOf(context).may(verb, namespace)));
  const lacking = `may not ${MACHINE_VERBS.join(" and ")} Machines in namespace ${namespace}, which a deletion needs`;
  if (onMachines.includes(false)) findings.add("fault", [], lacking);
  const shared = `requests lie beside the class's Secrets in namespace ${namespace}, so a service that reads them can read all its credentials: set MCM_DRIVER_EXTERNAL_NAMESPACE`;
  if (secrets.namespace === namespace) findings.add("warning", [], shared);
  if (!missing.includes("create")) await findings.step([], () => checkAdmission(secrets, findings));
  if (!missing.includes("list")) await findings.step([], () => checkService(secrets, namespace, findings));
}

/** A dry run stores nothing, yet fails on an absent namespace, a full quota or a policy. */
async function checkAdmission(secrets: Secrets, findings: Findings): Promise<void> {
  await secrets.create({ metadata: { name: `check-${randomUUID()}` } }, "All");
  findings.add("ok", [], `namespace ${secrets.namespace} takes another Secret`);
}

async function checkService(secrets: Secrets, namespace: string, findings: Findings): Promise<void> {
  const requests = await requestsOf(secrets, namespace);
  const unclaimed = requests.filter(({ finalizers }) => finalizers.length === 0).length;
  if (unclaimed === 0) findings.add("ok", [], "no request is waiting for a service");
  else
    findings.add("warning", [], `no service has claimed ${unclaimed} of ${requests.length} requests: is one running?`);
}
