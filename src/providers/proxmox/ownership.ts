/**
 * What makes a VM ours. Only the name and the description can be set in the clone request, so the description holds
 * the proof. Tags and VMIDs only say where to look.
 */
import { createHash, randomUUID } from "node:crypto";
import * as z from "zod";
import { type ClassInput, invalidField, type Machine, outsidePlace } from "../../kit/index.js";
import { parseJson } from "../../support/json.js";
import { isInNamespace } from "../shared/namespace-mark.js";
import { properties } from "./api/config.js";
import type { Config, Guest, VmAddress } from "./api/types.js";
import type { Basics, Spec } from "./spec.js";
import { MACHINE_TAG } from "./tag-forms.js";

const MARKS_LEAD = "mcm-driver: ";
const LEFTOVER_SCHEME = "proxmox-leftover://";

const marksSchema = z.object({
  cluster: z.string(),
  role: z.string(),
  machine: z.string(),
  /** Format version 1 has none of these three. */
  namespace: z.string().optional(),
  region: z.string().optional(),
  /** The keys of the disks that are made for the Machine, such as `scsi0`. */
  disks: z.array(z.string()).optional(),
  /** Those of them that the class adds to the template's, in the class's order. */
  dataDisks: z.array(z.string()).optional(),
  /** The static ones. */
  addresses: z.array(z.string()).optional(),
  /** A copy or a restored backup has the same description under another VMID, and is not ours. */
  vmid: z.number(),
  uuid: z.string(),
  /** Fixed at the clone, so that no later change of a class can rename a live VM. */
  providerID: z.string(),
});

export type Marks = z.output<typeof marksSchema>;

/** A VM that is proven to be ours, as it was just read. */
export interface Vm extends VmAddress {
  config: Config;
  marks: Marks;
}

/** Hex digits that stand for `parts`. What is derived from them lives in Proxmox, so this must never change. */
export function digest(length: number, ...parts: string[]): string {
  return createHash("sha256").update(parts.join("\n")).digest("hex").slice(0, length);
}

export function newMarks(
  { cluster, role, namespace, region }: Basics,
  spec: Spec,
  clone: Pick<Marks, "machine" | "vmid" | "disks" | "dataDisks" | "addresses">,
): Marks {
  const { vmid } = clone;
  // The UUID begins with the VMID: no list shows UUIDs, and this way either form of ID leads straight to the VM.
  const uuid = vmid.toString(16).padStart(8, "0") + randomUUID().slice(8);
  const providerID = spec.providerIDFormat === "uuid" ? `proxmox://${uuid}` : `proxmox://${region}/${vmid}`;
  return { cluster, role, namespace, region, ...clone, uuid, providerID };
}

export function describeVm(marks: Marks, tags: Spec["tags"]): string {
  const notice = "A Kubernetes node of machine-controller-manager. The next line proves that: do not change it.";
  return [notice, MARKS_LEAD + JSON.stringify(marks), `tags: ${JSON.stringify(tags)}`].join("\n\n");
}

/** The VM, if it is the class's, and still has its Machine's name. */
export function proveOwned(basics: Basics, { node, vmid }: VmAddress, config: Config): Vm | undefined {
  const marks = marksOf(vmid, config);
  return marks && isOfClass(basics, marks) && !whyDisowned(marks, config) ? { node, vmid, config, marks } : undefined;
}

/** The marks that were written for this very VM, whoever's it is. */
export function marksOf(vmid: number, config: Config): Marks | undefined {
  const lines = config.description?.split("\n").map((line) => line.trim());
  const json = lines?.find((line) => line.startsWith(MARKS_LEAD))?.slice(MARKS_LEAD.length);
  const marks = marksSchema.safeParse(parseJson(json ?? "")).data;
  return marks?.vmid === vmid ? marks : undefined;
}

export function isOfClass(basics: Basics, marks: Marks): boolean {
  const { region = idIn(marks.providerID)?.region ?? basics.region } = marks;
  const isOfCluster = marks.cluster === basics.cluster && marks.role === basics.role;
  return isOfCluster && isInNamespace(marks.namespace, basics.namespace) && region === basics.region;
}

/** Why a VM that was made for a Machine is now somebody's to keep. */
export function whyDisowned({ machine }: Marks, { name, template }: Config): string | undefined {
  if (template === "1") return "it has been made a template";
  return name === machine ? undefined : `it has been renamed to "${name}"`;
}

/** Whether the VM has had its settings. Until then it is a plain copy of the template. */
export function isConfigured({ config, marks }: Vm): boolean {
  return properties(config.smbios1).uuid === marks.uuid;
}

/** Unlike a name, a tag stays in the cluster's list while the VM's node is down. It stands for class and Machine. */
export function machineTag(basics: Basics, machineClass: ClassInput["machineClass"], machine: string): string {
  return `mcm-${classDigest(machineClass)}-${machineDigest(basics, machine)}`;
}

export function classDigest({ namespace, name }: ClassInput["machineClass"]): string {
  return digest(6, namespace, name);
}

export function machineDigest(basics: Basics, machine: string): string {
  return digest(12, basics.cluster, basics.role, machine);
}

/** The two digests in a guest's machine tag, if it has one. */
export function tagOf(guest: Guest): { ofClass: string; ofMachine: string } | undefined {
  const [, ofClass, ofMachine] = guest.tags.map((tag) => MACHINE_TAG.exec(tag)).find(Boolean) ?? [];
  return ofClass && ofMachine ? { ofClass, ofMachine } : undefined;
}

export interface VmID {
  vmid: number;
  uuid?: string;
  region?: string;
}

/** What the Machine's provider ID points at. Undefined while it has none. */
export function targetOf(basics: Basics, { name, providerID }: Machine): VmID | "leftover" | undefined {
  if (providerID === "") return undefined;
  if (providerID === leftoverID(name)) return "leftover";
  const id = idIn(providerID);
  if (!id) throw invalidField(["machine", "providerID"], "must be proxmox://<region>/<vmid> or proxmox://<uuid>");
  // Another Proxmox cluster has the same VMIDs.
  if ((id.region ?? basics.region) === basics.region) return id;
  throw outsidePlace(providerID, `the class's region, ${basics.region}`);
}

export function leftoverID(machine: string): string {
  return LEFTOVER_SCHEME + machine;
}

function idIn(providerID: string): VmID | undefined {
  const [, region, vmid] = /^proxmox:\/\/([^/]+)\/(\d{1,9})$/.exec(providerID) ?? [];
  if (region) return { region, vmid: Number(vmid) };
  const [, uuid] = /^proxmox:\/\/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$/.exec(providerID.toLowerCase()) ?? [];
  return uuid ? { vmid: Number.parseInt(uuid.slice(0, 8), 16), uuid } : undefined;
}
