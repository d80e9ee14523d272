/** The labels that prove whose a server is, and provider IDs. */
import { DriverError } from "../../driver/errors.js";
import type { ClassInput, MachineCall } from "../../driver/provider.js";
import { type Fault, invalidInput } from "../../driver/validation.js";
import type { Server } from "./api/answers.js";
import { LABEL_VALUE, LABEL_VALUE_RULE, type Place, uuid } from "./spec.js";

export const MACHINE_LABEL = "kubernetes.io/machine";
export const CLASS_LABEL = "kubernetes.io/machineclass";
/** Upstream's two labels do not tell apart two clusters of one project that use the same names. It ignores this one. */
const NAMESPACE_LABEL = "kubernetes.io/machine-namespace";
/** STACKIT's extension for Gardener gives it to every class. */
const CLUSTER_LABEL = "kubernetes.io/cluster";

export function ownerLabels({ machine, machineClass }: MachineCall): Record<string, string> {
  return {
    [MACHINE_LABEL]: machine.name,
    [CLASS_LABEL]: machineClass.name,
    [NAMESPACE_LABEL]: machineClass.namespace,
  };
}

/** Both names become label values. */
export function nameFaults(className: string, machineName = ""): Fault[] {
  return Object.entries({ machineClass: className, machine: machineName })
    .filter(([, name]) => !LABEL_VALUE.test(name))
    .map(([object]) => ({ path: [object, "name"], message: `must be ${LABEL_VALUE_RULE}, to fit a STACKIT label` }));
}

export function belongsToClass(server: Server, call: ClassInput, place: Place): boolean {
  return server.labels[CLASS_LABEL] === call.machineClass.name && !whyForeign(server, call, place);
}

/** For the server that the Machine's provider ID names. The ID vouches for the class, which a Machine can change. */
export function requireOwned(server: Server, call: MachineCall, place: Place): void {
  const { name } = call.machine;
  const isLabelled = server.labels[MACHINE_LABEL] === name || server.labels[CLASS_LABEL] === call.machineClass.name;
  const why =
    whyForeign(server, call, place) ??
    (isLabelled && server.name === name ? undefined : `its label ${MACHINE_LABEL} is not that name`);
  if (why)
    throw new DriverError("FailedPrecondition", `server ${server.id} was left alone, as it may not be ${name}: ${why}`);
}

/** A label that the server or the class lacks decides nothing. A copy has the labels under another name. */
function whyForeign({ name, labels }: Server, { machineClass }: ClassInput, place: Place): string | undefined {
  const wanted = {
    [NAMESPACE_LABEL]: machineClass.namespace,
    [CLUSTER_LABEL]: place.labels[CLUSTER_LABEL],
    [MACHINE_LABEL]: name,
  };
  const [key] = Object.entries(wanted).find(([one, value]) => value != null && (labels[one] ?? value) !== value) ?? [];
  return key && `it is named "${name}", and its label ${key} is "${labels[key]}"`;
}

export function formatProviderID(projectID: string, serverID: string): string {
  return `stackit://${projectID}/${serverID}`;
}

export function parseProviderID(providerID: string): { projectID: string; serverID: string } {
  const [, ...parts] = /^stackit:\/\/([^/]+)\/([^/]+)$/.exec(providerID) ?? [];
  const [projectID, serverID] = parts.map((part) => uuid.safeParse(part).data);
  if (projectID && serverID) return { projectID, serverID };
  throw invalidInput([{ path: ["machine", "providerID"], message: "must be stackit://<project ID>/<server ID>" }]);
}
