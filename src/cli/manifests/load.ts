/** Turns the files and flags of a command into requests for the driver. */

import type { MachineClass, Secret } from "../../driver/generated/mcm/driver/v1/driver.js";
import { isOption } from "../../driver/input.js";
import { type FieldPath, formatPath, MAX_FAULTS, moreFaults } from "../../kit/faults.js";
import { standInCredentials } from "../credentials/stand-in.js";
import { labelOf, readBytes } from "../files.js";
import type { ClassOptions } from "../options.js";
import { UsageError } from "../usage.js";
import { formatPosition, type Located, type Position } from "../yaml/located.js";
import { misreadFaults } from "./misread.js";
import {
  abridge,
  fullNameOf,
  hasKind,
  isLive,
  kindFault,
  nameOf,
  namespaceOf,
  readManifests,
  selectClasses,
} from "./objects.js";
import { type FileFault, findSecret, type MissingSecret, type SecretContent } from "./secrets.js";

export interface LoadedRequest {
  machineClass: MachineClass;
  secret: Secret;
}

export interface LoadedClass {
  object: Located;
  /** The Secrets that the class refers to, as far as the files hold them. */
  secrets: Located[];
  request: LoadedRequest;
  faults: FileFault[];
  /** The position in the files of a field that the driver names, or where it belongs if it is missing. */
  locate(path: FieldPath): Position;
}

/** Only a create needs the user data, which Gardener keeps in a Secret of its own. */
export type Needs = "everything" | "credentials";

/** Loads the one class that a call is about. Throws if the files hold several, or have errors. */
export async function loadClass(options: ClassOptions, needs: Needs): Promise<LoadedRequest & { live: boolean }> {
  const { classes, load } = await openFiles(options, needs);
  const [only] = classes;
  if (!only || classes.length > 1) {
    throw new UsageError(
      `the files hold several classes; choose one with --class: ${abridge(classes.map(fullNameOf))}`,
    );
  }
  const { request, faults } = await load(only);
  if (faults.length === 0) return { ...request, live: isLive(only) };
  throw new UsageError(formatFaults(faults).join("\n"));
}

export function formatFaults(faults: readonly FileFault[]): string[] {
  const lines = faults
    .slice(0, MAX_FAULTS)
    .map((fault) => `${formatPosition(fault)}: ${fault.field}: ${fault.message}`);
  if (faults.length > MAX_FAULTS) lines.push(moreFaults(faults.length - MAX_FAULTS));
  return lines;
}

/** Loads every class that the flags select, each with the errors found in its manifests. */
export async function loadClasses(options: ClassOptions): Promise<LoadedClass[]> {
  const { classes, load } = await openFiles(options, "everything");
  return Promise.all(classes.map(load));
}

/** For an audit: loads the selected classes, which need no user data, and the Machines in the files. */
export async function loadClassesAndMachines(
  options: ClassOptions,
): Promise<{ classes: LoadedClass[]; machines: Located[] }> {
  const { classes, machines, load } = await openFiles(options, "credentials");
  return { classes: await Promise.all(classes.map(load)), machines };
}

async function openFiles(
  options: ClassOptions,
  needs: Needs,
): Promise<{ classes: Located[]; machines: Located[]; load(object: Located): Promise<LoadedClass> }> {
  if (options.userData === "-" && options.filename.includes("-")) {
    throw new UsageError("standard input can feed -f or --user-data, not both");
  }
  const manifests = await readManifests(options.filename);
  const userData = await readUserData(options);
  return {
    classes: selectClasses(manifests, options.class),
    machines: manifests.machines,
    async load(object: Located): Promise<LoadedClass> {
      const main = findSecret(object, "secretRef", manifests.secrets);
      const own = findSecret(object, "credentialsSecretRef", manifests.secrets);
      // A typo in a Secret's name must not make the call fall back to the credentials in the environment.
      const meant = [main, own].flatMap((reading) => (isContent(reading) ? reading : (reading?.meant ?? [])));
      const standIn = await standInCredentials(object, meant, options.osCloud, process.env);
      const credentials = standIn ?? own;
      const mainIsSpare = credentials !== undefined && (needs === "credentials" || userData !== undefined);
      // Two sets of credentials must not mix. If clouds.yaml or variables are used, Secrets give only user data.
      const fromFiles = [
        mainIsSpare && !isContent(main) ? undefined : main,
        standIn && !isContent(own) ? undefined : own,
      ];
      const readings = [
        ...fromFiles.map((reading) => (standIn && isContent(reading) ? userDataOf(reading) : reading)),
        standIn,
        userData,
      ];
      const loaded = assemble(object, readings, { main, credentials });
      return { ...loaded, faults: [...classFaults(object, needs), ...loaded.faults] };
    },
  };
}

type SecretReading = SecretContent | MissingSecret | undefined;

/** Merges the Secrets, with later ones taking precedence. `homes` are the Secrets in which a missing key belongs. */
function assemble(
  object: Located,
  readings: SecretReading[],
  homes: { main: SecretReading; credentials: SecretReading },
): LoadedClass {
  const contents = readings.filter(isContent);
  const values = new Map(contents.flatMap((content) => [...content.values]));
  return {
    object,
    secrets: [...new Set(contents.flatMap((content) => content.object ?? []))],
    request: {
      machineClass: machineClassOf(object),
      secret: { name: "", data: Object.fromEntries([...values].map(([key, { bytes }]) => [key, bytes])) },
    },
    faults: readings.flatMap((reading) => (isContent(reading) ? reading.faults : (reading ?? []))),
    locate(path: FieldPath): Position {
      const [root, key] = path;
      if (root !== "secret") return object.at(...path).position;
      const home = key === "userData" ? homes.main : (homes.credentials ?? homes.main);
      return values.get(String(key))?.position() ?? (isContent(home) ? home : object).position;
    },
  };
}

/** As in the sidecar, an invalid value in the providerSpec blocks only a create. */
function classFaults(object: Located, needs: Needs): FileFault[] {
  const faults = needs === "everything" ? misreadFaults(object.at("providerSpec"), ["providerSpec"]) : [];
  if (!hasKind(object, "MachineClass")) {
    faults.unshift({ path: ["kind"], message: `the object ${kindFault(object, "MachineClass")}` });
  }
  return faults.map(({ path, message }) => ({ ...object.at(...path).position, field: formatPath(path), message }));
}

function machineClassOf(object: Located): MachineClass {
  const annotations = object.at("metadata", "annotations");
  const options = annotations.keys.filter(isOption).map((key) => [key, annotations.at(key).typed ?? ""]);
  return {
    name: nameOf(object),
    namespace: namespaceOf(object) || "default",
    provider: object.at("provider").text,
    providerSpec: Buffer.from(JSON.stringify(object.at("providerSpec").value ?? null)),
    zone: object.at("nodeTemplate", "zone").typed ?? "",
    annotations: Object.fromEntries(options),
  };
}

async function readUserData({ userData: file }: ClassOptions): Promise<SecretContent | undefined> {
  if (file === undefined) return undefined;
  const position = { file: labelOf(file) };
  const value = { bytes: await readBytes(file), position: (): Position => position };
  return { position, values: new Map([["userData", value]]), faults: [] };
}

function userDataOf({ values, faults, ...rest }: SecretContent): SecretContent {
  return {
    ...rest,
    values: new Map([...values].filter(([key]) => key === "userData")),
    faults: faults.filter(({ field }) => field === "secret.userData"),
  };
}

function isContent(reading: SecretReading): reading is SecretContent {
  return reading !== undefined && "values" in reading;
}
