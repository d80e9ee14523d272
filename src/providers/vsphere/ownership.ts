/** Whose a VM is, and its provider ID. */
import type { Marks, VmSummary } from "./api/vms.js";

/** Upstream takes either form of each mark: the name as the value of `key`, or as the end of a key after `prefix`. */
const FORMS = {
  cluster: { key: "mcm.gardener.cloud/cluster", prefix: "kubernetes.io/cluster/" },
  role: { key: "mcm.gardener.cloud/role", prefix: "kubernetes.io/role/" },
} as const;
type Kind = keyof typeof FORMS;
const KINDS: Kind[] = ["cluster", "role"];

type Tags = Readonly<Record<string, unknown>>;

export function ownerFaults(tags: Tags): string[] {
  return KINDS.filter((kind) => namesIn(tags, kind).length === 0).map(
    (kind) => `must name the ${kind}, as ${FORMS[kind].key}: <${kind}> or ${FORMS[kind].prefix}<${kind}>: "1"`,
  );
}

/** What travels in the clone call. Upstream's attributes can only be set afterwards. */
export function marksFor(tags: Tags, machine: string): Marks {
  return { cluster: namesIn(tags, "cluster").join(), role: namesIn(tags, "role").join(), machine };
}

/** The name of the Machine that a VM of this cluster and role was made for. Undefined for any other VM. */
export function machineOf(vm: VmSummary, tags: Tags): string | undefined {
  if (vm.template) return undefined;
  // The driver's marks decide where they exist, since a clone can inherit attributes from its template.
  if (vm.marks.machine) {
    const wanted = marksFor(tags, vm.marks.machine);
    return KINDS.every((kind) => vm.marks[kind] === wanted[kind]) ? vm.marks.machine : undefined;
  }
  const attributes = Object.fromEntries(vm.attributes);
  const matches = (kind: Kind): boolean => namesIn(tags, kind).every((one) => namesIn(attributes, kind).includes(one));
  return KINDS.every(matches) ? vm.name : undefined;
}

/** Byte for byte upstream's: MCM deletes a listed VM whose ID differs from its Machine's. */
export function providerIdOf(region: string | undefined, vm: VmSummary): string {
  return `vsphere://${region ?? ""}/${vm.uuid}`;
}

/** The BIOS UUID in a Machine's ID, or in a Node's, which has no region. */
export function uuidIn(providerID: string): string | undefined {
  return /^vsphere:\/\/(?:.*\/)?([\w-]+)$/.exec(providerID)?.[1];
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
