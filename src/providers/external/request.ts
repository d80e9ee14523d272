/** The request Secret as the service sees it. */
import type { V1Secret } from "@kubernetes/client-node";
import type { MachineCall } from "../../driver/provider.js";
import type { Request } from "./api/secrets.js";
import { ownerLabels, PREFIX, requestName } from "./ownership.js";

/** It has no owner reference: a foreground deletion of the Machine would remove the request before the drain. */
export function requestSecret(call: MachineCall): V1Secret {
  return {
    metadata: { name: requestName(call), labels: ownerLabels(call) },
    type: `${PREFIX}request`,
    data: dataOf(call),
  };
}

/** Whether the request still says what the class and the Machine say. */
export function isUpToDate({ data, labels }: Request, call: MachineCall): boolean {
  const has = (actual: Record<string, string>, wanted: Record<string, string>): boolean =>
    Object.entries(wanted).every(([key, value]) => (actual[key] ?? "") === value);
  return has(data, dataOf(call)) && has(labels, ownerLabels(call));
}

/** A Machine can be removed by force and made again under its name. The orphan collector's calls have no UID. */
export function isForThisMachine({ data }: Request, { machine }: MachineCall): boolean {
  return machine.uid !== "" && data.machineUID === base64(machine.uid);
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
