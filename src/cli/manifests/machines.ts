/** Reads from Machine manifests the fields that MCM's orphan collector uses. */
import { fstatSync, statSync } from "node:fs";
import { labelOf } from "../files.js";
import { UsageError } from "../usage.js";
import { formatPosition, type Located } from "../yaml/located.js";
import { fullNameOf, nameOf, namespaceOf, requireSame } from "./objects.js";

export interface MachineObject {
  name: string;
  /** Empty if the manifest names no namespace. */
  namespace: string;
  className: string;
  providerID: string;
  phase: string;
  deleting: boolean;
  preservedUntil: number | undefined;
}

/** Copies of one Machine count once. */
export function readMachines(objects: readonly Located[]): MachineObject[] {
  const byName = new Map<string, Located>();
  for (const object of objects) {
    if (!nameOf(object)) throw new UsageError(`${formatPosition(object.position)}: metadata.name: is required`);
    const earlier = byName.get(fullNameOf(object));
    if (earlier) requireSame(earlier, object, ["spec", "status"]);
    byName.set(fullNameOf(object), object);
  }
  return [...byName.values()].map((object) => ({
    name: nameOf(object),
    namespace: namespaceOf(object),
    className: textAt(object, "spec", "class", "name"),
    providerID: textAt(object, "spec", "providerID"),
    phase: textAt(object, "status", "currentStatus", "phase"),
    deleting: textAt(object, "metadata", "deletionTimestamp") !== "",
    preservedUntil: timeAt(object, "status", "currentStatus", "preserveExpiryTime"),
  }));
}

/** The Machines of a namespace. A Machine whose manifest names no namespace counts in every one. */
export function machinesIn(namespace: string, machines: readonly MachineObject[]): MachineObject[] {
  return machines.filter((one) => [namespace, ""].includes(one.namespace));
}

/**
 * When the oldest of the files with Machines was written. For a pipe, that is taken to be when this process started.
 */
export function writtenAt(files: readonly string[], machines: readonly Located[]): number {
  const labels = new Set(machines.map(({ position }) => position.file));
  const relevant = files.filter((file) => labels.size === 0 || labels.has(labelOf(file)));
  const stats = relevant.map((file) => (file === "-" ? fstatSync(0) : statSync(file)));
  return Math.min(...stats.map((one) => (one.isFile() ? one.mtimeMs : performance.timeOrigin)));
}

/** Reads a text field. A list or map there is an error, because taking it for "not set" would change the verdict. */
function textAt(object: Located, ...path: string[]): string {
  const field = object.at(...path);
  if (field.typed !== undefined || field.value === undefined || field.value === null) return field.typed ?? "";
  throw new UsageError(`${formatPosition(field.position)}: ${path.join(".")}: must be a string`);
}

function timeAt(object: Located, ...path: string[]): number | undefined {
  const text = textAt(object, ...path);
  if (text === "") return undefined;
  if (!Number.isNaN(Date.parse(text))) return Date.parse(text);
  const field = `${formatPosition(object.at(...path).position)}: ${path.join(".")}`;
  throw new UsageError(`${field}: must be a time, such as 2026-01-31T12:00:00Z`);
}
