/** The request Secret as the service sees it. */
import type { V1Secret } from "@kubernetes/client-node";
import type { MachineCall } from "../../kit/index.js";
import type { Request } from "./api/secrets.js";
import { KINDS, MACHINE_NAME, ownerLabels, PROVIDER_ID, recordedID, requestName } from "./ownership.js";

/** It has no owner reference: a foreground deletion of the Machine would remove the request before the drain. */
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

/** Takes the place of a request that was lost after its answer. */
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
 * A Machine can be removed by force and made again under its name, and is then another. One that is restored from a
 * backup has a new UID too, but still has the service's answer. The orphan collector's calls have neither.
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
