/** All that can be said of a class without its cloud. */
import { classAnnotations, createFaults, readClass } from "../../driver/input.js";
import { findEntry } from "../../driver/providers.js";
import type { Sourced } from "../../kit/access.js";
import { type Fault, formatPath, InvalidInput, MAX_FAULTS, moreFaults } from "../../kit/faults.js";
import type { ProviderEntry, ProviderModule } from "../../kit/module.js";
import { didYouMean } from "../../support/nearest.js";
import type { LoadedClass } from "../manifests/load.js";
import type { Located } from "../yaml/located.js";
import { inForce } from "./in-force.js";
import { nodeTemplateFaults, sizeMismatches } from "./node-template.js";
import { hasFault, type Line, place, warnOf } from "./report.js";
import { unreadKeys } from "./secret-keys.js";
import { userDataFaults } from "./user-data.js";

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

/** What each provider has seen of the classes so far. */
export type Comparisons = Map<ProviderModule, ReturnType<ProviderModule["compareClasses"]>>;

export async function checkOffline(
  loaded: LoadedClass,
  providers: readonly ProviderEntry[],
  ownPeriod: Sourced,
  comparisons: Comparisons,
): Promise<Line[]> {
  const lines: Line[] = [
    ...unknownFields(loaded.object, "MachineClass", CLASS_FIELDS),
    ...loaded.secrets.flatMap((secret) => unknownFields(secret, "Secret", SECRET_FIELDS)),
    ...loaded.faults.map((fault): Line => ({ level: "fault", ...fault })),
    // The command line's own calls need no nodeTemplate, so a class with a wrong one still passes.
    ...warnOf(nodeTemplateFaults(loaded.object), loaded),
  ];
  try {
    const module = await findEntry(providers, loaded.request.machineClass.provider).load();
    const input = readClass(loaded.request);
    const faults = createFaults(module, input, classAnnotations(loaded.request));
    for (const fault of withoutEchoes(faults, loaded)) lines.push(place({ level: "fault", ...fault }, loaded));
    lines.push(...warnOf(unreadKeys(module, loaded, faults), loaded));
    if (!hasFault(lines)) {
      const { settings, warnings } = inForce(module, input, loaded, ownPeriod);
      const valid = place({ level: "ok", path: [], message: "the class and its Secret are valid" }, loaded);
      lines.push({ ...valid, inForce: settings }, ...warnings);
      lines.push(...warnOf(sizeMismatches(loaded.object, module.sizeOf(input)), loaded));
      lines.push(...warnOf(userDataFaults(input.secret.userData, module.userDataOf(input)), loaded));
      const compare = comparisons.get(module) ?? module.compareClasses();
      comparisons.set(module, compare);
      lines.push(
        ...compare(input)
          .slice(0, MAX_FAULTS)
          .map((finding) => place(finding, loaded)),
      );
    }
  } catch (caught) {
    if (!(caught instanceof InvalidInput)) throw caught;
    lines.push(...caught.faults.map((fault) => place({ level: "fault", ...fault }, loaded)));
  }
  const faults = lines.filter(({ level }) => level === "fault");
  const shown = [...faults.slice(0, MAX_FAULTS), ...lines.filter(({ level }) => level !== "fault")];
  shown.sort((a, b) => a.file.localeCompare(b.file) || (a.line ?? 0) - (b.line ?? 0));
  const more = faults.length - MAX_FAULTS;
  return more > 0
    ? [...shown, { ...place({ level: "fault", path: [], message: moreFaults(more) }, loaded), count: more }]
    : shown;
}

/** kubectl refuses such an object. */
function unknownFields(object: Located, kind: string, allowed: readonly string[]): Line[] {
  const unknown = object.keys.filter((key) => !allowed.includes(key));
  return unknown.map((field) => {
    const hint = didYouMean(field, allowed) || ` (allowed are ${allowed.join(", ")})`;
    const message = `is not a field of a ${kind}${hint}`;
    return { level: "fault", ...object.at(field).position, field: formatPath([field]), message };
  });
}

/** Where the files are at fault, what the provider says of that field, or of a Secret's keys, only repeats that. */
function withoutEchoes(faults: readonly Fault[], loaded: LoadedClass): Fault[] {
  const fields = new Set(loaded.faults.map(({ field }) => field));
  const isSecretAtFault = [...fields].some((field) => !/^(kind|providerSpec)\b/.test(field));
  return faults.filter(({ path }) => !(path[0] === "secret" && isSecretAtFault) && !fields.has(formatPath(path)));
}
