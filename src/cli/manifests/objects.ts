/** Finds the Kubernetes objects in the files of `-f`. */
import { isDeepStrictEqual } from "node:util";
import { didYouMean, nearest } from "../../support/nearest.js";
import { labelOf } from "../files.js";
import { UsageError } from "../usage.js";
import { formatPosition, type Located } from "../yaml/located.js";
import { readYaml } from "../yaml/parse.js";

/** The fields of a class that reach the driver. */
const CLASS_FIELDS = ["provider", "providerSpec", "secretRef", "credentialsSecretRef", "nodeTemplate"];

/** A limit on classes and Secrets together, because each class is compared with each Secret. */
const MAX_OBJECTS = 2000;

/** Classes and Secrets include objects whose kind is misspelt or missing, so that an error can point at them. */
export interface Manifests {
  classes: Located[];
  secrets: Located[];
  /** Only MCM's Machines. Cluster API has a kind of that name too. */
  machines: Located[];
}

/** Objects of other kinds are ignored. */
export async function readManifests(files: readonly string[]): Promise<Manifests> {
  const documents: Located[][] = [];
  for (const file of new Set(files)) documents.push(await readYaml(file));
  const objects = documents.flat().flatMap(unwrap);
  // A kind such as AWSMachineClass also looks like a typo of MachineClass, but has no providerSpec.
  const classes = objects.filter(
    (one) => hasKind(one, "MachineClass") || (one.at("providerSpec").node && mayBe(one, "MachineClass")),
  );
  const secrets = objects.filter(
    (one) => hasKind(one, "Secret") || one.at("stringData").node || (one.at("data").node && mayBe(one, "Secret")),
  );
  const label = files.map(labelOf).join(", ");
  if (classes.length + secrets.length > MAX_OBJECTS) {
    throw new UsageError(`${label}: found over ${MAX_OBJECTS} MachineClasses and Secrets`);
  }
  if (classes.length === 0) {
    const kinds = [...new Set(objects.map((object) => object.at("kind").text).filter(Boolean))];
    const found = kinds.length > 0 ? `, only ${abridge(kinds)}` : "";
    throw new UsageError(`${label}: found no object with "kind: MachineClass"${found}`);
  }
  const machines = objects.filter(
    (one) => hasKind(one, "Machine") && /^(machine\.sapcloud\.io\/|$)/.test(one.at("apiVersion").text),
  );
  return { classes, secrets, machines };
}

export function hasKind(object: Located, kind: string): boolean {
  return object.at("kind").text.toLowerCase() === kind.toLowerCase();
}

/** Says what is wrong with an object's kind, as the rest of a sentence about the object. */
export function kindFault(object: Located, kind: string): string {
  const typed = object.at("kind").text;
  return typed ? `has the kind ${JSON.stringify(typed)} (did you mean "${kind}"?)` : `lacks "kind: ${kind}"`;
}

function mayBe(object: Located, kind: string): boolean {
  const typed = object.at("kind").text;
  return typed === "" || nearest(typed, [kind]) !== undefined;
}

/** The classes that `--class` names, or all. Copies of one class count once. */
export function selectClasses({ classes }: Manifests, wanted: string | undefined): Located[] {
  const byName = new Map<string, Located>();
  for (const object of classes) {
    if (wanted !== undefined && wanted !== nameOf(object) && wanted !== fullNameOf(object)) continue;
    const earlier = byName.get(fullNameOf(object));
    if (earlier) requireSame(earlier, object, CLASS_FIELDS);
    if (!earlier || isLive(object)) byName.set(fullNameOf(object), object);
  }
  if (byName.size > 0) return [...byName.values()];
  const hint =
    didYouMean(wanted ?? "", [...classes.map(nameOf), ...classes.map(fullNameOf)]) ||
    `, only ${abridge(classes.map(fullNameOf))}`;
  throw new UsageError(`--class: the files hold no class ${JSON.stringify(wanted)}${hint}`);
}

/** Throws if two copies of an object differ. It is not safe to pick one, since they may point at different clouds. */
export function requireSame(first: Located, second: Located, fields: readonly string[]): void {
  if (fields.every((field) => isDeepStrictEqual(first.at(field).value, second.at(field).value))) return;
  const object = `${second.at("kind").text} ${nameOf(second)}`;
  throw new UsageError(
    `${formatPosition(second.position)}: ${object} is also at ${formatPosition(first.position)}, with other content`,
  );
}

/** MCM puts its finalizer on each class that has Machines, so such a class was read from a running cluster. */
export function isLive(machineClass: Located): boolean {
  return machineClass.at("metadata", "finalizers").items.some(({ text }) => text.startsWith("machine.sapcloud.io/"));
}

export function nameOf(object: Located): string {
  return metadataOf(object, "name");
}

export function namespaceOf(object: Located): string {
  return metadataOf(object, "namespace");
}

export function fullNameOf(object: Located): string {
  return [namespaceOf(object), nameOf(object)].filter(Boolean).join("/");
}

export function abridge(names: readonly string[]): string {
  const shown = 10;
  return names.slice(0, shown).join(", ") + (names.length > shown ? ` and ${names.length - shown} more` : "");
}

function metadataOf(object: Located, field: string): string {
  return object.at("metadata", field).typed ?? "";
}

/** kubectl wraps several objects in a List, and `jq .items` leaves a bare array. */
function unwrap(document: Located): Located[] {
  if (Array.isArray(document.value)) return document.items.flatMap(unwrap);
  return /list$/i.test(document.at("kind").text) ? document.at("items").items.flatMap(unwrap) : [document];
}
