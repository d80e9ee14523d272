/**
 * What makes a VM ours. Only the name and the description can be set in the clone request, so the description holds
 * the proof. Tags and VMIDs only say where to look.
 */
import { createHash, randomUUID } from "node:crypto";
import { z } from "zod";
import type { ClassInput } from "../../driver/provider.js";
import { invalidInput, parseOrRefuse } from "../../driver/validation.js";
import { parseJson } from "../../support/json.js";
import { properties } from "./api/config.js";
import type { Config, Guest, VmAddress } from "./api/types.js";
import {
  CLUSTER_PREFIX,
  checkOwnerKeys,
  DEFAULT_VMID_RANGE,
  ROLE_PREFIX,
  type Spec,
  storageSchema,
  type VmidRange,
  vmidRangeSchema,
} from "./spec.js";

const MARKS_LEAD = "mcm-driver: ";
const LEFTOVER_SCHEME = "proxmox-leftover://";
const MACHINE_TAG = /^mcm-([0-9a-f]{6})-([0-9a-f]{12})$/;

/** Whose VMs a class is about, and where they are. */
export interface Scope {
  cluster: string;
  role: string;
  vmidRange: VmidRange;
  isoStorage: string | undefined;
}

const marksSchema = z.object({
  cluster: z.string(),
  role: z.string(),
  machine: z.string(),
  /** A copy or a restored backup has the same description under another VMID, and is not ours. */
  vmid: z.number(),
  uuid: z.string(),
  /** Fixed at the clone, so that no later change of a class can rename a live VM. */
  providerID: z.string(),
  /** Nodes that refused to start this Machine's earlier VMs. */
  refusedBy: z.array(z.string()).default([]),
});

export type Marks = z.output<typeof marksSchema>;

/** A VM that is proven to be ours, as it was just read. */
export interface Vm extends VmAddress {
  config: Config;
  marks: Marks;
}

const scopeSchema = z.object({
  tags: z.record(z.string(), z.unknown()).superRefine(checkOwnerKeys),
  vmidRange: vmidRangeSchema.catch(DEFAULT_VMID_RANGE),
  isoStorage: storageSchema.optional().catch(undefined),
});

/** Works on a providerSpec that no longer validates, as long as it has the two owner keys. */
export function scopeOf(spec: Record<string, unknown>): Scope {
  const { tags, vmidRange, isoStorage } = parseOrRefuse(scopeSchema, spec, ["providerSpec"]);
  const keyFor = (prefix: string): string => Object.keys(tags).find((key) => key.startsWith(prefix)) ?? "";
  return { cluster: keyFor(CLUSTER_PREFIX), role: keyFor(ROLE_PREFIX), vmidRange, isoStorage };
}

/** Hex digits that stand for `parts`. What is derived from them lives in Proxmox, so this must never change. */
export function digest(length: number, ...parts: string[]): string {
  return createHash("sha256").update(parts.join("\n")).digest("hex").slice(0, length);
}

export function newMarks(scope: Scope, spec: Spec, machine: string, vmid: number, refusedBy: string[]): Marks {
  // The UUID begins with the VMID: no list shows UUIDs, and this way either form of ID leads straight to the VM.
  const uuid = vmid.toString(16).padStart(8, "0") + randomUUID().slice(8);
  const providerID = spec.providerIDFormat === "uuid" ? `proxmox://${uuid}` : `proxmox://${spec.region}/${vmid}`;
  return { cluster: scope.cluster, role: scope.role, machine, vmid, uuid, providerID, refusedBy };
}

export function describeVm(marks: Marks, tags: Spec["tags"]): string {
  const notice = "A Kubernetes node of machine-controller-manager. The next line proves that: do not change it.";
  return [notice, MARKS_LEAD + JSON.stringify(marks), `tags: ${JSON.stringify(tags)}`].join("\n\n");
}

/** The VM, if it belongs to the scope's cluster and role. */
export function proveOwned(scope: Scope, { node, vmid }: VmAddress, config: Config): Vm | undefined {
  const lines = config.description?.split("\n").map((line) => line.trim());
  const json = lines?.find((line) => line.startsWith(MARKS_LEAD))?.slice(MARKS_LEAD.length);
  const marks = marksSchema.safeParse(parseJson(json ?? "")).data;
  const owned = marks?.cluster === scope.cluster && marks.role === scope.role && marks.vmid === vmid;
  return owned && config.template !== "1" ? { node, vmid, config, marks } : undefined;
}

/** Whether the VM has had its settings. Until then it is a plain copy of the template. */
export function isConfigured({ config, marks }: Vm): boolean {
  return properties(config.smbios1).uuid === marks.uuid;
}

/** Unlike a name, a tag stays in the cluster's list while the VM's node is down. It stands for class and Machine. */
export function machineTag(scope: Scope, machineClass: ClassInput["machineClass"], machine: string): string {
  return `mcm-${classDigest(machineClass)}-${machineDigest(scope, machine)}`;
}

export function classDigest({ namespace, name }: ClassInput["machineClass"]): string {
  return digest(6, namespace, name);
}

export function machineDigest(scope: Scope, machine: string): string {
  return digest(12, scope.cluster, scope.role, machine);
}

/** The two digests in a guest's machine tag, if it has one. */
export function tagOf(guest: Guest): { ofClass: string; ofMachine: string } | undefined {
  const [, ofClass, ofMachine] = guest.tags.map((tag) => MACHINE_TAG.exec(tag)).find(Boolean) ?? [];
  return ofClass && ofMachine ? { ofClass, ofMachine } : undefined;
}

export interface VmID {
  vmid: number;
  uuid?: string;
}

export function parseProviderID(providerID: string): VmID {
  const [, vmid] = /^proxmox:\/\/[^/]+\/(\d{1,9})$/.exec(providerID) ?? [];
  if (vmid) return { vmid: Number(vmid) };
  const [, uuid] = /^proxmox:\/\/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$/.exec(providerID.toLowerCase()) ?? [];
  if (uuid) return { vmid: Number.parseInt(uuid.slice(0, 8), 16), uuid };
  const message = "must be proxmox://<region>/<vmid> or proxmox://<uuid>";
  throw invalidInput([{ path: ["machine", "providerID"], message }]);
}

export function leftoverID(machine: string): string {
  return LEFTOVER_SCHEME + machine;
}

export function isLeftoverID(providerID: string): boolean {
  return providerID.startsWith(LEFTOVER_SCHEME);
}
