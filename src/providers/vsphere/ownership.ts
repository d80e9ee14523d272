/** Whose a VM is, and its provider ID. */
import * as z from "zod";
import { invalidField } from "../../kit/index.js";
import { isInNamespace } from "../shared/namespace-mark.js";
import type { Marks, VmSummary } from "./api/vms.js";

/** Upstream takes either form of each mark: the name as the value of `key`, or as the end of a key after `prefix`. */
const FORMS = {
  cluster: { key: "mcm.gardener.cloud/cluster", prefix: "kubernetes.io/cluster/" },
  role: { key: "mcm.gardener.cloud/role", prefix: "kubernetes.io/role/" },
} as const;
type Kind = keyof typeof FORMS;
const KINDS: Kind[] = ["cluster", "role"];

const MIN_CUT_LENGTH = 32;

type Tags = Readonly<Record<string, unknown>>;

export function ownerFaults(tags: Tags): string[] {
  return KINDS.filter((kind) => namesIn(tags, kind).length === 0).map(
    (kind) => `must name the ${kind}, as ${FORMS[kind].key}: <${kind}> or ${FORMS[kind].prefix}<${kind}>: "1"`,
  );
}

/** Whose VMs a class is about. */
export interface Owner {
  tags: Tags;
  namespace: string;
}

/** What travels in the clone call. Upstream's attributes can only be set afterwards. */
export function marksFor({ tags, namespace }: Owner, machine: string): Marks {
  return { cluster: namesIn(tags, "cluster").join(), role: namesIn(tags, "role").join(), namespace, machine };
}

/** The name of the Machine that a VM of this cluster and role, or its original, was made for. */
export function machineOf(vm: VmSummary, owner: Owner): string | undefined {
  if (vm.template) return undefined;
  // The driver's marks decide where they exist, since a clone can inherit attributes from its template.
  if (vm.marks.machine) {
    const wanted = marksFor(owner, vm.marks.machine);
    const inNamespace = isInNamespace(vm.marks.namespace || undefined, owner.namespace);
    return inNamespace && KINDS.every((kind) => vm.marks[kind] === wanted[kind]) ? vm.marks.machine : undefined;
  }
  const attributes = Object.fromEntries(vm.attributes);
  const matches = (kind: Kind): boolean =>
    namesIn(owner.tags, kind).every((one) => namesIn(attributes, kind).includes(one));
  return KINDS.every(matches) ? vm.name : undefined;
}

/** Whether it is the Machine of its own name. Its folder is for the caller to prove. */
export function isOwned(vm: VmSummary, owner: Owner): boolean {
  return machineOf(vm, owner) === vm.name && !isCopy(vm);
}

/** Upstream sets its attributes one by one after the clone. The VM has not got them all, and has none of another's. */
export function lacksMarks(vm: VmSummary, owner: Owner): boolean {
  const attributes = Object.fromEntries(vm.attributes);
  const namesNoOther = (kind: Kind): boolean =>
    namesIn(attributes, kind).every((one) => namesIn(owner.tags, kind).includes(one));
  return !vm.template && !vm.marks.machine && machineOf(vm, owner) === undefined && KINDS.every(namesNoOther);
}

export function clusterNames({ tags }: Owner): string[] {
  return namesIn(tags, "cluster");
}

/** A replica or a restored backup keeps the BIOS UUID and the marks. */
export function isCopy({ marks, instanceUuid }: VmSummary): boolean {
  return Boolean(marks.instance) && marks.instance !== instanceUuid;
}

/** Upstream's marks hold no name, but a renaming leaves the files' names. Those of a long name may be cut short. */
export function looksRenamed({ marks, name, vmxPath }: VmSummary): boolean {
  const [, stem = name] = /([^/ ]+)\.vmx$/.exec(vmxPath) ?? [];
  return !marks.machine && stem !== name && !(stem.length >= MIN_CUT_LENGTH && name.startsWith(stem));
}

export function idPrefixOf(region: string | undefined): string {
  return `vsphere://${region ?? ""}/`;
}

/** Byte for byte upstream's. MCM deletes a listed VM whose ID differs from its Machine's, so a new region must not show. */
export function providerIdOf(region: string | undefined, vm: VmSummary): string {
  return (vm.marks["id-prefix"] || idPrefixOf(region)) + vm.uuid;
}

/** The BIOS UUID in a Machine's ID, or in a Node's, which has no region. Undefined while the Machine has no ID. */
export function uuidIn(providerID: string): string | undefined {
  const uuid = z.guid().safeParse(/^vsphere:\/\/(?:.*\/)?([^/]+)$/.exec(providerID)?.[1]).data;
  if (uuid || providerID === "") return uuid?.toLowerCase();
  throw invalidField(["machine", "providerID"], "must be vsphere://<region>/<BIOS UUID>");
}

/** Usually one. Where a class names several, a VM needs them all; upstream picks one at random. */
function namesIn(tags: Tags, kind: Kind): string[] {
  const { key, prefix } = FORMS[kind];
  const names = Object.entries(tags).flatMap(([tag, value]) => {
    if (tag === key) return typeof value === "string" ? value : [];
    return tag.startsWith(prefix) ? tag.slice(prefix.length) : [];
  });
  return [...new Set(names)].filter(Boolean).sort();
}
