/**
 * Compares a class's cloud resources with the Machines, as MCM's orphan collector does, and gives each a verdict. It
 * does no I/O. docs/audit.md explains the verdicts.
 */
import { type ClassAudit, keyOf } from "../../driver/audit.js";
import type { AuditedPart } from "../../kit/audit.js";
import { MINUTE, SECOND } from "../../support/clock.js";
import type { MachineObject } from "../manifests/machines.js";

/**
 * In order of precedence, for a resource that classes judge differently. "swept" (deleted by the orphan collector)
 * comes first, because the list of a single class is enough to have the resource deleted.
 */
export const VERDICTS = ["swept", "deleting", "in-use", "kept", "unknown", "stays"] as const;
export type Verdict = (typeof VERDICTS)[number];

/** A margin for the time that kubectl takes to write the Machines to a file, and for an offset of the cloud's clock. */
export const SNAPSHOT_LAG_MS = 15 * SECOND;
/** A resource younger than this may belong to a running create. It is longer than Gardener's creation timeout. */
const CREATE_MS = 30 * MINUTE;

/** The Machines of the class's namespace by name, as they were at one time. */
export interface Snapshot {
  machines: ReadonlyMap<string, MachineObject>;
  takenAt: number;
}

export interface Judgement {
  verdict: Verdict;
  /** Whether a person should look at the resource. */
  finding: boolean;
  reason: string;
}

export interface JudgedPart extends AuditedPart, Judgement {
  /** The name of the Machine that the resource was made for. */
  machine: string;
}

export interface Circumstances {
  namespace: string;
  /** Undefined if it is not known which Machines the namespace has. */
  snapshot: Snapshot | undefined;
  now: number;
}

type Entry = ClassAudit["entries"][number];

const IN_USE = fine("in-use", "its Machine has its provider ID");
const KEPT = fine("kept", "its Machine is being created, or waits for room");
const PRESERVED = fine("kept", "its Machine is preserved");
const DELETING = fine("deleting", "its Machine is being deleted, which removes it");
const TOO_NEW = fine("unknown", "it may be newer than the Machines in the files: get them anew, and audit again");

/** Judges each cloud resource of a class. One can appear twice in the result, since two entries can share a name. */
export function judgeClass({ entries, unlisted }: ClassAudit, circumstances: Circumstances): JudgedPart[] {
  const strays = new Map(unlisted.map((part) => [keyOf(part), part]));
  const served = new Set(entries.filter(({ leftover }) => !leftover).map(({ providerID }) => providerID));
  const ofEntries = entries.flatMap((entry) => {
    const judgement = judgeEntry(entry, circumstances);
    const isTaken = judgement.verdict === "swept" && !entry.failure;
    // A preview also names resources that the server does not use. Those count here only if the delete removes them.
    const parts = entry.parts.filter((part) => !strays.has(keyOf(part)) || (isTaken && !part.stays));
    return parts.map((part) => ({ ...part, ...judgePart(part, entry, judgement), machine: entry.name }));
  });
  return [...ofEntries, ...unlisted.map((part) => judgeUnlisted(part, served, circumstances))];
}

function judgeEntry({ name, providerID, leftover, parts }: Entry, { snapshot, now }: Circumstances): Judgement {
  if (!snapshot) {
    return leftover
      ? found("unknown", "it has no server: the sweep takes it, unless a Machine of its name waits for one")
      : fine("unknown", "the orphan collector deletes it, unless a Machine claims it");
  }
  const machine = snapshot.machines.get(name);
  if (machine?.providerID === providerID) return machine.deleting ? DELETING : IN_USE;
  // A Machine's delete removes the leftovers of its name, and any server of its name if it has no provider ID yet.
  if (machine?.deleting && (leftover || !machine.providerID)) return DELETING;
  if (machine && isBeingCreated(machine)) return KEPT;
  if (machine && (machine.preservedUntil ?? 0) > now) return PRESERVED;
  if (!machine && isNewer(parts, snapshot)) return TOO_NEW;

  const claim = machine?.providerID ? `has the provider ID ${machine.providerID}` : "has no provider ID";
  const why = machine ? `its Machine, which is ${machine.phase}, ${claim}` : "no Machine has its name";
  return leftover
    ? found("swept", `it has no server, and ${why}. It goes once mcm-driver is the sidecar`)
    : found("swept", `${why}. The orphan collector deletes such a server with its parts, even if it runs`);
}

/** Judges one resource of a list entry. If the orphan collector deletes the entry, the resource may still stay. */
function judgePart({ stays, undeletable }: AuditedPart, { failure }: Entry, ofEntry: Judgement): Judgement {
  if (ofEntry.verdict !== "swept") return ofEntry;
  if (failure?.code === "FailedPrecondition")
    return found("stays", `the driver refuses its delete: ${failure.message}`);
  if (failure) return found("unknown", `the orphan collector's delete would fail just now: ${failure.message}`);
  const obstacle = stays || undeletable;
  return obstacle ? found("stays", obstacle) : ofEntry;
}

function judgeUnlisted(part: AuditedPart, served: ReadonlySet<string>, circumstances: Circumstances): JudgedPart {
  const { snapshot, namespace, now } = circumstances;
  const { name = "", inspect = [], createdAt = 0 } = part;
  const own = { ...part, machine: name };
  const reason = [part.stays, part.undeletable].filter(Boolean).join(", and ");
  if (!snapshot) {
    const lookUp = [
      "kubectl",
      "get",
      "machine",
      "-n",
      namespace,
      `--field-selector=metadata.name=${escapeField(name)}`,
    ];
    const stays = { ...own, inspect: [lookUp, ...inspect] };
    return createdAt > now - CREATE_MS
      ? {
          ...stays,
          ...found(
            "stays",
            `${reason}. It is new enough to belong to a create under way, which the Machines would show`,
          ),
          remove: undefined,
        }
      : { ...stays, ...found("stays", `${reason}. A Machine of its name may still need it`) };
  }
  const machine = snapshot.machines.get(name);
  if (!machine) return { ...own, ...(isNewer([part], snapshot) ? TOO_NEW : found("stays", reason)) };
  if (machine.deleting) return { ...own, ...DELETING };
  if (isBeingCreated(machine)) return { ...own, ...KEPT };
  return served.has(machine.providerID)
    ? { ...own, ...found("stays", `${reason}. The Machine of its name runs without it`) }
    : { ...own, ...fine("kept", "its Machine still exists") };
}

/** Whether the Machine is in a phase in which the orphan collector deletes nothing of its name. */
function isBeingCreated({ phase }: MachineObject): boolean {
  return phase === "" || phase === "CrashLoopBackOff";
}

/**
 * Whether the resources may belong to a Machine that was created after the files were written. A Machine is older than
 * all its resources, so one old resource rules that out.
 */
function isNewer(parts: readonly AuditedPart[], { takenAt }: Snapshot): boolean {
  const times = parts.flatMap(({ createdAt }) => createdAt ?? []);
  return times.length > 0 && Math.min(...times) > takenAt - SNAPSHOT_LAG_MS;
}

function escapeField(value: string): string {
  return value.replace(/[\\,=]/g, "\\$&");
}

function fine(verdict: Verdict, reason: string): Judgement {
  return { verdict, finding: false, reason };
}

function found(verdict: Verdict, reason: string): Judgement {
  return { verdict, finding: true, reason };
}
