/** The request Secret as the service sees it. */
import type { V1Secret } from "@kubernetes/client-node";
import type { MachineCall } from "../../kit/index.js";
import type { Request } from "./api/secrets.js";
import { KINDS, MACHINE_NAME, ownerLabels, PROVIDER_ID, recordedID, requestName } from "./ownership.js";

/**
 * Builds a new request. It has no owner reference, because a foreground deletion of the Machine would then remove the
 * request before the Node is drained.
 */
export function requestSecret(context: MachineCall): V1Secret {
  return {
    metadata: {
      name: requestName(context),
      labels: ownerLabels(context, KINDS.new),
      annotations: { [MACHINE_NAME]: context.machine.name },
    },
    type: KINDS.new.type,
    data: dataOf(context),
  };
}

/** Builds the replacement for a request that was lost after the service had answered it. */
export function restoredSecret(context: MachineCall): V1Secret {
  const { name, providerID } = context.machine;
  const { userData: _, ...data } = dataOf(context);
  const annotations = { [MACHINE_NAME]: name, [PROVIDER_ID]: providerID };
  const metadata = { name: requestName(context), labels: ownerLabels(context, KINDS.restored), annotations };
  return { metadata, type: KINDS.restored.type, data };
}

/** Whether the request still says what the class and the Machine say. */
export function isUpToDate({ data, labels }: Request, context: MachineCall): boolean {
  const has = (actual: Record<string, string>, wanted: Record<string, string>): boolean =>
    Object.entries(wanted).every(([key, value]) => (actual[key] ?? "") === value);
  return has(data, dataOf(context)) && has(labels, ownerLabels(context, KINDS.new));
}

/**
 * Whether the request was made for this Machine object. A Machine that is force-deleted and created again under the
 * same name is a different one, with a new UID. One that is restored from a backup also has a new UID, but still has
 * the service's answer. Calls from the orphan collector have neither a UID nor an answer.
 */
export function isForThisMachine(request: Request, { machine }: MachineCall): boolean {
  const isAnswered = recordedID(request) !== undefined && recordedID(request) === machine.annotations[PROVIDER_ID];
  return machine.uid !== "" && (request.data.machineUID === base64(machine.uid) || isAnswered);
}

function dataOf({ machine, spec, secret }: MachineCall): Record<string, string> {
  return {
    machineName: base64(machine.name),
    machineNamespace: base64(machine.namespace),
    machineUID: base64(machine.uid),
    providerSpec: base64(JSON.stringify(spec)),
    userData: base64(secret.userData ?? ""),
  };
}

function base64(value: string | Buffer): string {
  return Buffer.from(value).toString("base64");
}
