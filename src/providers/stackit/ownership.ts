/** The labels that show which cluster and Machine a server or volume belongs to, and the formats of provider IDs. */
import {
  type ClassInput,
  type Fault,
  invalidField,
  leftAlone,
  type MachineCall,
  outsidePlace,
} from "../../kit/index.js";
import type { Server, Volume } from "./api/answers.js";
import { type Basics, LABEL_VALUE, LABEL_VALUE_RULE, uuid } from "./spec.js";

export const MACHINE_LABEL = "kubernetes.io/machine";
export const CLASS_LABEL = "kubernetes.io/machineclass";
/**
 * Upstream's two labels cannot distinguish two clusters in one project that use the same names. Upstream ignores this
 * one.
 */
export const NAMESPACE_LABEL = "kubernetes.io/machine-namespace";
/** STACKIT's Gardener extension adds this label to every class. */
const CLUSTER_LABEL = "kubernetes.io/cluster";
/**
 * Marks a boot volume whose server is being deleted. The value is the volume's own ID, so it is not valid on a copy.
 */
export const DOOMED_LABEL = "mcm-driver.doomed";
/** The labels that upstream wrote up to v0.2. The role is always "node". */
export const EARLY_LABELS = {
  machine: "mcm.gardener.cloud/machine",
  class: "mcm.gardener.cloud/machineclass",
  role: "mcm.gardener.cloud/role",
};

type Marked = Pick<Server | Volume, "name" | "labels">;
/** The fields of a context that are needed to decide who owns a server. */
type Owner = ClassInput & { basics: Basics };

export function ownerLabels({ machine, machineClass }: MachineCall): Record<string, string> {
  return {
    [MACHINE_LABEL]: machine.name,
    [CLASS_LABEL]: machineClass.name,
    [NAMESPACE_LABEL]: machineClass.namespace,
  };
}

/**
 * Returns the name and labels that mark a boot volume for deletion. It gets the Machine's name, so a renaming can be
 * detected.
 */
export function doomedMarks(call: MachineCall, server: Server, volumeID: string): Marked {
  const cluster = server.labels[CLUSTER_LABEL];
  const labels = { ...ownerLabels(call), ...(cluster && { [CLUSTER_LABEL]: cluster }), [DOOMED_LABEL]: volumeID };
  return { name: call.machine.name, labels };
}

export function isDoomed(volume: Volume, context: Owner): boolean {
  const { id, name, labels } = volume;
  return labels[DOOMED_LABEL] === id && labels[MACHINE_LABEL] === name && belongsToCluster(volume, context);
}

/** Checks that the names of the class and the Machine are valid label values, because both become labels. */
export function nameFaults(className: string, machineName: string): Fault[] {
  return Object.entries({ machineClass: className, machine: machineName })
    .filter(([, name]) => !LABEL_VALUE.test(name))
    .map(([object]) => ({ path: [object, "name"], message: `must be ${LABEL_VALUE_RULE}, to fit a STACKIT label` }));
}

export function belongsToCluster(marked: Marked, context: Owner): boolean {
  return !whyForeign(marked, context);
}

/** Returns the names that may identify the cluster. In Gardener, both are the Shoot's technical ID. */
export function clusterNames({ machineClass, basics }: Owner): string[] {
  return [machineClass.namespace, basics.labels[CLUSTER_LABEL]].filter((name) => typeof name === "string");
}

export function belongsToClass(server: Server, context: Owner): boolean {
  return labelsOf(server)[CLASS_LABEL] === context.machineClass.name && belongsToCluster(server, context);
}

/**
 * Throws unless the server that the provider ID names belongs to this Machine. The class label need not match, because
 * a Machine can change its class.
 */
export function requireOwned(server: Server, context: Owner & MachineCall): void {
  const { name } = context.machine;
  const labels = labelsOf(server);
  const isLabelled = labels[MACHINE_LABEL] === name || labels[CLASS_LABEL] === context.machineClass.name;
  const why =
    whyForeign(server, context) ??
    (isLabelled && server.name === name ? undefined : `its label ${MACHINE_LABEL} is not that name`);
  if (why) throw leftAlone(`server ${server.id}`, name, why);
}

/**
 * Returns why the resource is not this cluster's, or undefined if it is. A label is compared only if both the resource
 * and the class have it. A copy is recognised because its name differs from its Machine label.
 */
function whyForeign(marked: Marked, { machineClass, basics }: Owner): string | undefined {
  const { name } = marked;
  const labels = labelsOf(marked);
  const wanted = {
    [NAMESPACE_LABEL]: machineClass.namespace,
    [CLUSTER_LABEL]: basics.labels[CLUSTER_LABEL],
    [MACHINE_LABEL]: name,
  };
  const [key] = Object.entries(wanted).find(([one, value]) => value != null && (labels[one] ?? value) !== value) ?? [];
  return key && `it is named "${name}", and its label ${key} is "${labels[key]}"`;
}

/** Returns the labels, with those of upstream's early versions mapped to the current keys. */
function labelsOf({ labels }: Marked): Record<string, string | null | undefined> {
  return { [MACHINE_LABEL]: labels[EARLY_LABELS.machine], [CLASS_LABEL]: labels[EARLY_LABELS.class], ...labels };
}

export function leftoverID(projectID: string, machineName: string): string {
  return `stackit-leftover://${projectID}/${machineName}`;
}

export function formatProviderID(projectID: string, serverID: string): string {
  return `stackit://${projectID}/${serverID}`;
}

export function serverIDIn(providerID: string, ownProjectID: string): string {
  const [, ...parts] = /^stackit:\/\/([^/]+)\/([^/]+)$/.exec(providerID) ?? [];
  const [projectID, serverID] = parts.map((part) => uuid.safeParse(part).data);
  if (!projectID || !serverID)
    throw invalidField(["machine", "providerID"], "must be stackit://<project ID>/<server ID>");
  if (projectID !== ownProjectID) throw outsidePlace(providerID, `the Secret's project, ${ownProjectID}`);
  return serverID;
}
