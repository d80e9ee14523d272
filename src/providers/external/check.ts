/** Proves that the driver can publish requests. Whether the service can meet them, only the service knows. */
import { randomUUID } from "node:crypto";
import { DriverError } from "../../driver/errors.js";
import type { ClassCall, Finding } from "../../driver/provider.js";
import type { Control } from "./api/machines.js";
import type { Secrets } from "./api/secrets.js";
import { requestsOf } from "./ownership.js";
import { MAX_PAYLOAD_BYTES, payloadBytes } from "./secret.js";

const VERBS = ["get", "list", "create", "patch", "delete"];
const MACHINE_VERBS = ["get", "patch"];

export async function check(open: () => Control, call: ClassCall): Promise<Finding[]> {
  const findings = await checkCluster(open, call).catch((caught) => [faultOf(caught)]);
  call.signal.throwIfAborted();
  return [...findings, checkSize(call), { level: "ok", path: [], message: "only the service knows how many more fit" }];
}

async function checkCluster(open: () => Control, call: ClassCall): Promise<Finding[]> {
  const { secrets, machines } = open();
  const { namespace } = call.machineClass;
  const allowed = await Promise.all(VERBS.map((verb) => secrets.may(verb)));
  const missing = VERBS.filter((_, index) => !allowed[index]);
  const rights = (verbs: string[]): string => `${verbs.join(", ")} Secrets in namespace ${secrets.namespace}`;
  const access: Finding =
    missing.length > 0
      ? { level: "fault", path: [], message: `logged in, but may not ${rights(missing)}` }
      : { level: "ok", path: [], message: `logged in, and may ${rights(VERBS)}` };
  const onMachines = await Promise.all(MACHINE_VERBS.map((verb) => machines.may(verb, namespace)));
  const lacking = `may not ${MACHINE_VERBS.join(" and ")} Machines in namespace ${namespace}, which a deletion needs`;
  const shared = `requests lie beside the class's Secrets in namespace ${namespace}, so a service that reads them can read all its credentials: set MCM_DRIVER_EXTERNAL_NAMESPACE`;
  return [
    access,
    ...(onMachines.includes(false) ? [{ level: "fault", path: [], message: lacking } as const] : []),
    ...(secrets.namespace === namespace ? [{ level: "warning", path: [], message: shared } as const] : []),
    ...(missing.includes("create") ? [] : [await checkAdmission(secrets).catch(faultOf)]),
    ...(missing.includes("list") ? [] : [await checkService(secrets, call).catch(faultOf)]),
  ];
}

/** A dry run stores nothing, yet fails on an absent namespace, a full quota or a policy. */
async function checkAdmission(secrets: Secrets): Promise<Finding> {
  await secrets.create({ metadata: { name: `check-${randomUUID()}` } }, "All");
  return { level: "ok", path: [], message: `namespace ${secrets.namespace} takes another Secret` };
}

async function checkService(secrets: Secrets, { machineClass }: ClassCall): Promise<Finding> {
  const requests = await requestsOf(secrets, machineClass.namespace);
  const unclaimed = requests.filter(({ finalizers }) => finalizers.length === 0).length;
  if (unclaimed === 0) return { level: "ok", path: [], message: "no request is waiting for a service" };
  const message = `no service has claimed ${unclaimed} of ${requests.length} requests: is one running?`;
  return { level: "warning", path: [], message };
}

function checkSize(call: ClassCall): Finding {
  const path = ["secret", "userData"];
  if (!call.secret.userData?.length)
    return { level: "warning", path, message: "is empty, so the service gets no token" };
  const message = `user data and providerSpec have ${payloadBytes(call)} of ${MAX_PAYLOAD_BYTES} bytes`;
  return { level: "ok", path, message };
}

function faultOf(caught: unknown): Finding {
  return { level: "fault", path: [], message: DriverError.from(caught).message };
}
