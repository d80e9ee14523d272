/** The name and the marks of a request Secret, and the ID that it is listed under. */
import type { ClassInput, Fault, MachineCall } from "../../kit/index.js";
import { nameLengthFaults } from "../shared/fields.js";
import type { Request, Secrets } from "./api/secrets.js";

export const PREFIX = "external.mcm-driver/";
/**
 * The type and labels of each kind of request. One that is `restored` stands for an instance that exists already. It
 * shares neither with the other kind, so that a service which knows only that kind makes no second instance.
 */
export const KINDS = {
  new: { type: `${PREFIX}request`, class: `${PREFIX}class`, namespace: `${PREFIX}namespace` },
  restored: {
    type: `${PREFIX}restored-request`,
    class: `${PREFIX}restored-class`,
    namespace: `${PREFIX}restored-namespace`,
  },
};
export type Kind = (typeof KINDS)["new"];
/** On a request: its Machine's name, which tells it from a copy. */
export const MACHINE_NAME = `${PREFIX}machine`;
/** On a request: the driver's order to destroy the instance. A deletion without it is none. */
export const DESTROY = `${PREFIX}destroy`;
/** On a Machine: its service has been told, so a request that is gone has been answered. */
export const WITHDRAWN = `${PREFIX}withdrawn`;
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
export function machineNameOf(request: Request, namespace: string): string | undefined {
  const { name, annotations, data } = request;
  if (classOf(request, namespace) === undefined || !name.startsWith(`${namespace}.`)) return undefined;
  const machine = name.slice(namespace.length + 1);
  const madeFor = annotations[MACHINE_NAME] ?? (data.machineName && atob(data.machineName));
  return (madeFor ?? machine) === machine ? machine : undefined;
}

export function classOf({ labels }: Request, namespace: string): string | undefined {
  const kind = Object.values(KINDS).find((one) => labels[one.namespace] === namespace);
  return kind && labels[kind.class];
}

export function ownerLabels({ machine, machineClass }: MachineCall, kind: Kind): Record<string, string> {
  return { [kind.class]: machineClass.name, [kind.namespace]: machine.namespace };
}

/** Of both kinds, without their data. */
export async function requestsOf(secrets: Secrets, namespace: string): Promise<Request[]> {
  return (await Promise.all(Object.values(KINDS).map((kind) => secrets.list(`${kind.namespace}=${namespace}`)))).flat();
}

export function recordedID({ annotations }: Request): string | undefined {
  return annotations[PROVIDER_ID] || undefined;
}

/** The placeholder holds the Secret's UID, so it never fits a later request of the same name. */
export function listedID(request: Request): string {
  return recordedID(request) ?? `${PLACEHOLDER_SCHEME}${request.uid}`;
}

export function nameFaults({ machineClass: { name, namespace } }: ClassInput, machineName: string): Fault[] {
  return [
    ...nameLengthFaults("machineClass", name, MAX_LABEL_LENGTH, "to fit a label"),
    ...nameLengthFaults("machine", machineName, MAX_NAME_LENGTH - namespace.length - 1, "to fit its request's name"),
  ];
}
