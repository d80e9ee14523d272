/** Proves that the driver can publish requests. Whether the service can meet them, only the service knows. */
import { randomUUID } from "node:crypto";
import { DriverError } from "../../driver/errors.js";
import type { ClassCall, Finding } from "../../driver/provider.js";
import type { Secrets } from "./api/secrets.js";
import { NAMESPACE_LABEL } from "./ownership.js";
import { MAX_PAYLOAD_BYTES, payloadBytes } from "./secret.js";

const VERBS = ["get", "list", "create", "patch", "delete"];

export async function check(open: () => Secrets, call: ClassCall): Promise<Finding[]> {
  const findings = await checkCluster(open, call).catch((caught) => [faultOf(caught)]);
  call.signal.throwIfAborted();
  return [...findings, checkSize(call), { level: "ok", path: [], message: "only the service knows how many more fit" }];
}

async function checkCluster(open: () => Secrets, call: ClassCall): Promise<Finding[]> {
  const secrets = open();
  const allowed = await Promise.all(VERBS.map((verb) => secrets.may(verb)));
  const missing = VERBS.filter((_, index) => !allowed[index]);
  const rights = (verbs: string[]): string => `${verbs.join(", ")} Secrets in namespace ${secrets.namespace}`;
  const access: Finding =
    missing.length > 0
      ? { level: "fault", path: [], message: `logged in, but may not ${rights(missing)}` }
      : { level: "ok", path: [], message: `logged in, and may ${rights(VERBS)}` };
  return [
    access,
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
  const requests = await secrets.list(`${NAMESPACE_LABEL}=${machineClass.namespace}`);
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
