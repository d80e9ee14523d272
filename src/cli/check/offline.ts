/** All that can be said of a class without its cloud. */
import { classAnnotations, createFaults, readClass } from "../../driver/input.js";
import { findEntry } from "../../driver/providers.js";
import { type Fault, InvalidInput } from "../../kit/faults.js";
import type { ProviderEntry, ProviderModule } from "../../kit/provider.js";
import { didYouMean } from "../../support/nearest.js";
import type { LoadedClass } from "../manifests/load.js";
import { jsonSchemaOf } from "../schema.js";
import type { Located } from "../yaml/located.js";
import { hasFault, type Line, place } from "./report.js";

const OBJECT_FIELDS = ["apiVersion", "kind", "metadata"];
const CLASS_FIELDS = [
  ...OBJECT_FIELDS,
  "provider",
  "providerSpec",
  "secretRef",
  "credentialsSecretRef",
  "nodeTemplate",
];
const SECRET_FIELDS = [...OBJECT_FIELDS, "type", "immutable", "data", "stringData"];
/** Finding a field's line takes a search, so a huge faulty class is not reported to its end. */
const MAX_FAULTS = 200;

export async function checkOffline(loaded: LoadedClass, providers: readonly ProviderEntry[]): Promise<Line[]> {
  const lines: Line[] = [
    ...unknownFields(loaded.object, CLASS_FIELDS),
    ...loaded.secrets.flatMap((secret) => unknownFields(secret, SECRET_FIELDS)),
    ...loaded.faults.map((fault): Line => ({ level: "fault", ...fault })),
  ];
  try {
    const module = await findEntry(providers, loaded.request.machineClass.provider).load();
    const faults = createFaults(module, readClass(loaded.request), classAnnotations(loaded.request)).filter(
      (fault) => !isEcho(fault, loaded),
    );
    const shown = faults.length > MAX_FAULTS ? [...faults.slice(0, MAX_FAULTS), more(faults)] : faults;
    lines.push(...shown.map((fault) => place({ level: "fault", ...fault }, loaded)), ...misspeltKeys(module, loaded));
  } catch (caught) {
    if (!(caught instanceof InvalidInput)) throw caught;
    lines.push(...caught.faults.map((fault) => place({ level: "fault", ...fault }, loaded)));
  }
  if (!hasFault(lines))
    lines.push(place({ level: "ok", path: [], message: "the class and its Secret are valid" }, loaded));
  return lines.sort((a, b) => a.file.localeCompare(b.file) || (a.line ?? 0) - (b.line ?? 0));
}

/** kubectl refuses such an object. */
function unknownFields(object: Located, allowed: readonly string[]): Line[] {
  const unknown = object.keys.filter((key) => !allowed.includes(key)).slice(0, MAX_FAULTS);
  return unknown.map((field) => {
    const hint = didYouMean(field, allowed) || ` (allowed are ${allowed.join(", ")})`;
    const message = `is not a field of a ${object.at("kind").text}${hint}`;
    return { level: "fault", ...object.at(field).position, field, message };
  });
}

/** Unknown keys are allowed in a Secret, so only a near miss of an absent key is worth a word. */
function misspeltKeys(module: ProviderModule, loaded: LoadedClass): Line[] {
  const known = ["userData", ...Object.keys(jsonSchemaOf(module.secretSchema).properties ?? {})];
  const { data } = loaded.request.secret;
  const absent = known.filter((key) => !Object.hasOwn(data, key));
  const unknown = Object.keys(data).filter((key) => !known.includes(key));
  return unknown.slice(0, MAX_FAULTS).flatMap((key) => {
    const hint = didYouMean(key, absent);
    return hint ? [place({ level: "warning", path: ["secret", key], message: `is ignored${hint}` }, loaded)] : [];
  });
}

/** With a Secret absent or unreadable, what the provider says of its keys only repeats that. */
function isEcho({ path }: Fault, loaded: LoadedClass): boolean {
  return path[0] === "secret" && loaded.faults.length > 0;
}

function more(faults: readonly Fault[]): Fault {
  return { path: [], message: `and ${faults.length - MAX_FAULTS} more faults` };
}
