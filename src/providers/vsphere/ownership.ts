/** Decides which cluster and Machine a VM belongs to, and builds its provider ID. */
import * as z from "zod";
import { invalidField } from "../../kit/index.js";
import { isInNamespace } from "../shared/namespace-mark.js";
import type { Marks, VmSummary } from "./api/vms.js";

/**
 * Upstream accepts the cluster and the role in two forms: as the value of `key`, or as the rest of a key after
 * `prefix`.
 */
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

/** The fields of a class that determine which VMs it owns. */
export interface Owner {
  tags: Tags;
  namespace: string;
}

/** Returns the ownership marks for the clone call. Upstream's custom attributes can only be set after the clone. */
export function marksFor({ tags, namespace }: Owner, machine: string): Marks {
  return { cluster: namesIn(tags, "cluster").join(), role: namesIn(tags, "role").join(), namespace, machine };
}

/**
 * Returns the name of the Machine that the VM (or the VM it is a copy of) was created for. Returns undefined if the VM
 * does not belong to this cluster and role.
 */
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

/** Whether the VM is ours, still has its Machine's name, and is not a copy. The caller must check its folder. */
export function isOwned(vm: VmSummary, owner: Owner): boolean {
  return machineOf(vm, owner) === vm.name && !isCopy(vm);
}

/**
 * Whether the VM may be a clone that upstream did not finish marking. Upstream sets its attributes one by one after the
 * clone, so such a VM lacks some of ours, and has none of another cluster's.
 */
export function lacksMarks(vm: VmSummary, owner: Owner): boolean {
  const attributes = Object.fromEntries(vm.attributes);
  const namesNoOther = (kind: Kind): boolean =>
    namesIn(attributes, kind).every((one) => namesIn(owner.tags, kind).includes(one));
  return !vm.template && !vm.marks.machine && machineOf(vm, owner) === undefined && KINDS.every(namesNoOther);
}

export function clusterNames({ tags }: Owner): string[] {
  return namesIn(tags, "cluster");
}

/** A replica or a restored backup has the original's BIOS UUID and ownership marks, but another instance UUID. */
export function isCopy({ marks, instanceUuid }: VmSummary): boolean {
  return Boolean(marks.instance) && marks.instance !== instanceUuid;
}

/**
 * Whether a VM that upstream created has been renamed. Its attributes do not record the Machine's name, but its files
 * keep their names after a renaming. vSphere may truncate the file names of a VM with a long name.
 */
export function looksRenamed({ marks, name, vmxPath }: VmSummary): boolean {
  const [, stem = name] = /([^/ ]+)\.vmx$/.exec(vmxPath) ?? [];
  return !marks.machine && stem !== name && !(stem.length >= MIN_CUT_LENGTH && name.startsWith(stem));
}

export function idPrefixOf(region: string | undefined): string {
  return `vsphere://${region ?? ""}/`;
}

/**
 * Returns exactly the ID that upstream would. MCM deletes a listed VM whose ID differs from its Machine's, so the ID
 * uses the prefix stored on the VM, and does not follow a change of the class's region.
 */
export function providerIdOf(region: string | undefined, vm: VmSummary): string {
  return (vm.marks["id-prefix"] || idPrefixOf(region)) + vm.uuid;
}

/**
 * Extracts the BIOS UUID from a Machine's provider ID, or from a Node's, which has no region. Undefined for an empty
 * ID.
 */
export function uuidIn(providerID: string): string | undefined {
  const uuid = z.guid().safeParse(/^vsphere:\/\/(?:.*\/)?([^/]+)$/.exec(providerID)?.[1]).data;
  if (uuid || providerID === "") return uuid?.toLowerCase();
  throw invalidField(["machine", "providerID"], "must be vsphere://<region>/<BIOS UUID>");
}

/**
 * Returns the cluster or role names in the tags, usually one. If a class has several, a VM must have them all, whereas
 * upstream picks one at random.
 */
function namesIn(tags: Tags, kind: Kind): string[] {
  const { key, prefix } = FORMS[kind];
  const names = Object.entries(tags).flatMap(([tag, value]) => {
    if (tag === key) return typeof value === "string" ? value : [];
    return tag.startsWith(prefix) ? tag.slice(prefix.length) : [];
  });
  return [...new Set(names)].filter(Boolean).sort();
}
