/** Reads the Secrets that a class refers to. No message shows a value. */
import { isRecord } from "../../support/json.js";
import { didYouMean } from "../../support/nearest.js";
import type { Located, Position } from "../yaml/located.js";
import { fullNameOf, nameOf, namespaceOf, requireSame } from "./objects.js";

/** A fault in the files themselves, found before any provider sees the class. */
export interface FileFault extends Position {
  field: string;
  message: string;
}

export interface SecretValue {
  bytes: Buffer;
  position(): Position;
}

export interface SecretContent {
  /** Absent when the values come from elsewhere than a manifest. */
  object?: Located;
  /** Where a missing key belongs. */
  position: Position;
  values: Map<string, SecretValue>;
  faults: FileFault[];
}

export type Reference = "secretRef" | "credentialsSecretRef";

/** The Secret that the class's `field` names; a fault if the files lack it; undefined if the class has no such field. */
export function findSecret(
  machineClass: Located,
  field: Reference,
  secrets: readonly Located[],
): SecretContent | FileFault | undefined {
  const reference = machineClass.at(field);
  if (reference.value === undefined || reference.value === null) return undefined;
  const name = reference.at("name").typed;
  if (!name) return { ...reference.position, field: `${field}.name`, message: "is required" };
  const namespace = reference.at("namespace").typed || namespaceOf(machineClass);

  const named = secrets.filter((secret) => nameOf(secret) === name);
  // A manifest without a namespace goes wherever kubectl is pointed.
  const [first, ...copies] = named.filter((secret) => !namespace || [namespace, ""].includes(namespaceOf(secret)));
  if (first) {
    for (const copy of copies) requireSame(first, copy, ["data", "stringData"]);
    return readSecret(first);
  }
  const hint = named[0] ? `, only ${fullNameOf(named[0])}` : didYouMean(name, secrets.map(nameOf));
  const message = `the files hold no Secret ${[namespace, name].filter(Boolean).join("/")}${hint}; add it with -f`;
  return { ...reference.position, field, message };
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
      if (message) content.faults.push({ ...position(), field: `secret.${key}`, message });
      if (content.faults.length >= MAX_FAULTS) return content;
    }
  }
  return content;
}

/** Finding a key's line takes a search, so a huge faulty Secret is not reported to its end. */
const MAX_FAULTS = 100;

function faultOf(value: unknown, section: "data" | "stringData"): string | undefined {
  if (typeof value === "object") return "must be a string, not a list or map: put the value in quotes";
  if (typeof value !== "string") return `must be a string, not a ${typeof value}: put the value in quotes`;
  if (section === "data" && !isBase64(value)) return "is not valid base64; plain text belongs under stringData";
  return undefined;
}

/** As strict as Kubernetes, which allows line breaks. Node would skip whatever it cannot decode. */
function isBase64(text: string): boolean {
  const joined = text.replace(/[\r\n]/g, "");
  return joined.length % 4 === 0 && !/[^A-Za-z0-9+/]/.test(joined.replace(/==?$/, ""));
}
