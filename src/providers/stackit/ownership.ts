/** The labels that prove whose a server is, and provider IDs. */
import { DriverError } from "../../driver/errors.js";
import type { ClassInput, MachineCall } from "../../driver/provider.js";
import { type Fault, invalidInput } from "../../driver/validation.js";
import type { Server } from "./api/answers.js";
import { LABEL_VALUE, LABEL_VALUE_RULE, uuid } from "./spec.js";

export const MACHINE_LABEL = "kubernetes.io/machine";
export const CLASS_LABEL = "kubernetes.io/machineclass";
/** Upstream's two labels do not tell apart two clusters of one project that use the same names. It ignores this one. */
const NAMESPACE_LABEL = "kubernetes.io/machine-namespace";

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

export function machineNameOf(server: Server): string {
  return server.labels[MACHINE_LABEL] ?? server.name;
}

export function belongsToClass(server: Server, call: ClassInput): boolean {
  return server.labels[CLASS_LABEL] === call.machineClass.name && !ofAnotherCluster(server, call);
}

/** A Machine can move to another class. The namespace label then proves the cluster; upstream's servers lack it. */
export function belongsToMachine(server: Server, call: MachineCall): boolean {
  const ofCluster = server.labels[NAMESPACE_LABEL] === call.machineClass.namespace || belongsToClass(server, call);
  return ofCluster && machineNameOf(server) === call.machine.name;
}

/** For the server that the Machine's provider ID names: the ID vouches for the class, and the labels for the rest. */
export function requireOwned(server: Server, call: MachineCall): void {
  const named = server.labels[MACHINE_LABEL] === call.machine.name && !ofAnotherCluster(server, call);
  if (named || belongsToMachine(server, call)) return;
  throw new DriverError(
    "FailedPrecondition",
    `server ${server.id} is left alone, since its labels ${MACHINE_LABEL} and ${NAMESPACE_LABEL} ` +
      `do not mark it as machine ${call.machine.name} of namespace ${call.machineClass.namespace}`,
  );
}

function ofAnotherCluster({ labels }: Server, { machineClass }: ClassInput): boolean {
  return (labels[NAMESPACE_LABEL] ?? machineClass.namespace) !== machineClass.namespace;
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
