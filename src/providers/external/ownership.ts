/** The name, labels and annotations of a request Secret, and the provider ID that it is listed under. */
import type { ClassInput, Fault, MachineCall } from "../../kit/index.js";
import { nameLengthFaults } from "../shared/fields.js";
import type { Request, Secrets } from "./api/secrets.js";

export const PREFIX = "external.mcm-driver/";
/**
 * The Secret type and label keys of each kind of request. A `restored` request stands for an instance that already
 * exists. It has its own type and labels, so that a service that knows only `new` requests creates no second instance.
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
/**
 * An annotation on a request with its Machine's name. A copy of the request under another name can be recognised by it.
 */
export const MACHINE_NAME = `${PREFIX}machine`;
/**
 * An annotation on a request that orders the service to destroy the instance. Deleting a request without it orders
 * nothing.
 */
export const DESTROY = `${PREFIX}destroy`;
/**
 * An annotation on a Machine: the service has been told to destroy the instance, so a missing request is not a lost
 * one.
 */
export const WITHDRAWN = `${PREFIX}withdrawn`;
/**
 * The annotation with the provider ID. The service writes it on the Machine, and the driver copies it onto the request.
 */
export const PROVIDER_ID = `${PREFIX}provider-id`;
export const PLACEHOLDER_SCHEME = "external-request://";

const MAX_LABEL_LENGTH = 63;
const MAX_NAME_LENGTH = 253;

/**
 * Includes the Machine's namespace, because clusters can share one namespace for their requests. A namespace's name has
 * no dot, so the names of two Machines never collide.
 */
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

/** Lists the requests of both kinds for a namespace's Machines, without their data. */
export async function requestsOf(secrets: Secrets, namespace: string): Promise<Request[]> {
  return (await Promise.all(Object.values(KINDS).map((kind) => secrets.list(`${kind.namespace}=${namespace}`)))).flat();
}

export function recordedID({ annotations }: Request): string | undefined {
  return annotations[PROVIDER_ID] || undefined;
}

/**
 * Returns the recorded provider ID, or else a placeholder. The placeholder contains the Secret's UID, so it never
 * matches a later request with the same name.
 */
export function listedID(request: Request): string {
  return recordedID(request) ?? `${PLACEHOLDER_SCHEME}${request.uid}`;
}

export function nameFaults({ machineClass: { name, namespace } }: ClassInput, machineName: string): Fault[] {
  return [
    ...nameLengthFaults("machineClass", name, MAX_LABEL_LENGTH, "to fit a label"),
    ...nameLengthFaults("machine", machineName, MAX_NAME_LENGTH - namespace.length - 1, "to fit its request's name"),
  ];
}
