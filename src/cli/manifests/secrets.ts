/** Reads the Secrets that a class refers to. No message shows a value. */
import { formatPath } from "../../kit/faults.js";
import { isRecord } from "../../support/json.js";
import { nearest } from "../../support/nearest.js";
import { formatPosition, type Located, type Position } from "../yaml/located.js";
import { abridge, fullNameOf, hasKind, kindFault, nameOf, namespaceOf, requireSame } from "./objects.js";

const MAX_NAME_LENGTH = 253;

/** An error in the files themselves, found before any provider sees the class. */
export interface FileFault extends Position {
  field: string;
  message: string;
}

export interface SecretValue {
  bytes: Buffer;
  position(): Position;
}

export interface SecretContent {
  /** The Secret's manifest. Absent if the values come from elsewhere, such as clouds.yaml. */
  object?: Located;
  /** The position to report for a missing key. */
  position: Position;
  values: Map<string, SecretValue>;
  faults: FileFault[];
}

/** The error for a reference to a Secret that is not in the files. */
export interface MissingSecret extends FileFault {
  /** The content of the Secret that was most likely meant, if there is one. */
  meant?: SecretContent;
}

export type Reference = "secretRef" | "credentialsSecretRef";

/**
 * Returns the Secret that the class's `field` names, an error if the files lack it, or undefined if the field is unset.
 */
export function findSecret(
  machineClass: Located,
  field: Reference,
  secrets: readonly Located[],
): SecretContent | MissingSecret | undefined {
  const reference = machineClass.at(field);
  if (reference.value === undefined || reference.value === null) return undefined;
  const name = reference.at("name").typed;
  if (!name) return { ...reference.position, field: `${field}.name`, message: "is required" };
  if (name.length > MAX_NAME_LENGTH) {
    return { ...reference.position, field: `${field}.name`, message: `must be at most ${MAX_NAME_LENGTH} characters` };
  }
  const namespace = reference.at("namespace").typed || namespaceOf(machineClass);

  // A manifest without a namespace can be applied to any namespace, so it matches every one.
  const isInPlace = (secret: Located): boolean => !namespace || [namespace, ""].includes(namespaceOf(secret));
  const names = secrets.map(nameOf);
  const named = secrets.filter((_, index) => names[index] === name);
  const [first, ...copies] = named.filter((secret) => isInPlace(secret) && hasKind(secret, "Secret"));
  if (first) {
    for (const copy of copies) requireSame(first, copy, ["data", "stringData"]);
    return readSecret(first);
  }

  const absence = `the files hold no Secret ${[namespace, name].filter(Boolean).join("/")}`;
  const nearName = nearest(name, names);
  const near = named.length > 0 ? named : secrets.filter((_, index) => names[index] === nearName);
  const nearNamespace = nearest(namespace, near.map(namespaceOf));
  const meant = near.find(isInPlace) ?? near.find((secret) => namespaceOf(secret) === nearNamespace) ?? near[0];
  const fault = { ...reference.position, field };
  if (!meant) {
    const others = names.length > 0 ? `, only ${abridge(names.map((one) => one || "one without a name"))}` : "";
    return { ...fault, message: `${absence}${others}; add it with -f` };
  }
  return { ...fault, message: absence + pointAt(meant, name), meant: readSecret(meant) };
}

/** The end of the error message: how the Secret that was probably meant differs from the one that the class names. */
function pointAt(meant: Located, name: string): string {
  const at = (...path: string[]): string => formatPosition(meant.at(...path).position);
  if (nameOf(meant) !== name) return ` (did you mean "${nameOf(meant)}", at ${at("metadata", "name")}?)`;
  if (hasKind(meant, "Secret")) return `, only ${fullNameOf(meant)}, at ${at("metadata", "namespace")}`;
  return `; the object of that name at ${at("kind")} ${kindFault(meant, "Secret")}`;
}

/** As in Kubernetes, `stringData` wins over `data`. */
function readSecret(secret: Located): SecretContent {
  const content: SecretContent = { object: secret, position: secret.position, values: new Map(), faults: [] };
  for (const section of ["data", "stringData"] as const) {
    const entries = secret.at(section).value ?? {};
    if (!isRecord(entries)) {
      content.faults.push({ ...secret.at(section).position, field: section, message: "must be a map" });
      continue;
    }
    for (const [key, value] of Object.entries(entries)) {
      const position = (): Position => secret.at(section, key).position;
      const message = faultOf(value ?? "", section);
      const bytes = Buffer.from(message ? "" : String(value ?? ""), section === "data" ? "base64" : "utf8");
      content.values.set(key, { bytes, position });
      if (message) content.faults.push({ ...position(), field: formatPath(["secret", key]), message });
    }
  }
  return content;
}

function faultOf(value: unknown, section: "data" | "stringData"): string | undefined {
  if (typeof value === "object") return "must be a string, not a list or map: put the value in quotes";
  if (typeof value !== "string") return `must be a string, not a ${typeof value}: put the value in quotes`;
  if (section === "data" && !isBase64(value)) return "is not valid base64; plain text belongs under stringData";
  return undefined;
}

/** As strict as Kubernetes, which allows line breaks. Node would skip whatever it cannot decode. */
export function isBase64(text: string): boolean {
  const joined = text.replace(/[\r\n]/g, "");
  return joined.length % 4 === 0 && !/[^A-Za-z0-9+/]/.test(joined.replace(/==?$/, ""));
}
