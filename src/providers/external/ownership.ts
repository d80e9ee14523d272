/** The name and the marks of a request Secret, and the ID that it is listed under. */
import type { ClassInput, MachineCall } from "../../driver/provider.js";
import type { Fault } from "../../driver/validation.js";
import type { Request } from "./api/secrets.js";

export const PREFIX = "external.mcm-driver/";
export const CLASS_LABEL = `${PREFIX}class`;
export const NAMESPACE_LABEL = `${PREFIX}namespace`;
/** The service writes it on the Machine, and the driver copies it onto the request. */
export const PROVIDER_ID = `${PREFIX}provider-id`;
export const PLACEHOLDER_SCHEME = "external-request://";

const MAX_LABEL_LENGTH = 63;
const MAX_NAME_LENGTH = 253;

/** Clusters can share a namespace for their requests. A namespace's name has no dot, so no two Machines collide. */
export function requestName({ machine }: MachineCall): string {
  return `${machine.namespace}.${machine.name}`;
}

/** The inverse of `requestName`. Undefined for a Secret that the driver did not make for a Machine of the namespace. */
export function machineNameOf({ name, labels }: Request, namespace: string): string | undefined {
  const ours = labels[NAMESPACE_LABEL] === namespace && CLASS_LABEL in labels && name.startsWith(`${namespace}.`);
  return ours ? name.slice(namespace.length + 1) : undefined;
}

export function ownerLabels({ machine, machineClass }: MachineCall): Record<string, string> {
  return { [CLASS_LABEL]: machineClass.name, [NAMESPACE_LABEL]: machine.namespace };
}

export function recordedID({ annotations }: Request): string | undefined {
  return annotations[PROVIDER_ID] || undefined;
}

/** The placeholder holds the Secret's UID, so it never fits a later request of the same name. */
export function listedID(request: Request): string {
  return recordedID(request) ?? `${PLACEHOLDER_SCHEME}${request.uid}`;
}

export function nameFaults({ machineClass }: ClassInput, machineName = ""): Fault[] {
  const limits = [
    ["machineClass", machineClass.name, MAX_LABEL_LENGTH, "a label"],
    ["machine", machineName, MAX_NAME_LENGTH - machineClass.namespace.length - 1, "its request's name"],
  ] as const;
  return limits
    .filter(([, name, limit]) => name.length > limit)
    .map(([object, , limit, use]) => ({
      path: [object, "name"],
      message: `must be at most ${limit} characters, to fit ${use}`,
    }));
}
