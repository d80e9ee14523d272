/** Turns the files and flags of a command into a request for the driver. */
import type { MachineClass, Secret } from "../../driver/generated/mcm/driver/v1/driver.js";
import type { FieldPath } from "../../driver/validation.js";
import { labelOf, readBytes } from "../files.js";
import type { ClassOptions } from "../options.js";
import { UsageError } from "../usage.js";
import { formatPosition, type Located, type Position } from "../yaml/located.js";
import { abridge, fullNameOf, type Manifests, nameOf, namespaceOf, readManifests, selectClasses } from "./objects.js";
import { type FileFault, findSecret, type SecretContent } from "./secrets.js";

export interface LoadedRequest {
  machineClass: MachineClass;
  secret: Secret;
}

export interface LoadedClass {
  request: LoadedRequest;
  faults: FileFault[];
  /** Where a field that the driver names stands in the files, or would. */
  locate(path: FieldPath): Position;
}

/** Only a create needs the user data, which Gardener keeps in a Secret of its own. */
export type Needs = "everything" | "credentials";

/** The one class that a call is about. */
export async function loadClass(options: ClassOptions, needs: Needs): Promise<LoadedRequest> {
  const manifests = await readManifests(options.filename);
  const classes = selectClasses(manifests, options.class);
  const [only] = classes;
  if (!only || classes.length > 1) {
    throw new UsageError(
      `the files hold several classes; choose one with --class: ${abridge(classes.map(fullNameOf))}`,
    );
  }
  const { request, faults } = await assemble(only, manifests, await readUserData(options), needs);
  if (faults.length === 0) return request;
  throw new UsageError(faults.map((fault) => `${formatPosition(fault)}: ${fault.field}: ${fault.message}`).join("\n"));
}

async function assemble(
  object: Located,
  { secrets }: Manifests,
  userData: SecretContent | undefined,
  needs: Needs,
): Promise<LoadedClass> {
  const main = findSecret(object, "secretRef", secrets);
  const credentials = findSecret(object, "credentialsSecretRef", secrets);
  const mainIsSpare = credentials !== undefined && (needs === "credentials" || userData !== undefined);
  const parts = [mainIsSpare && isFault(main) ? undefined : main, credentials, userData].filter((part) => !!part);
  const contents = parts.filter((part): part is SecretContent => !isFault(part));
  const values = new Map(contents.flatMap((content) => [...content.values]));
  return {
    request: {
      machineClass: machineClassOf(object),
      secret: { data: Object.fromEntries([...values].map(([key, { bytes }]) => [key, bytes])) },
    },
    faults: parts.flatMap((part) => (isFault(part) ? [part] : part.faults)),
    locate([root, key, ...rest]: FieldPath): Position {
      if (root !== "secret") return object.at(...[root, key, ...rest].filter((step) => step !== undefined)).position;
      const home = key === "userData" ? main : (credentials ?? main);
      return values.get(String(key))?.position() ?? (home && !isFault(home) ? home : object).position;
    },
  };
}

function machineClassOf(object: Located): MachineClass {
  return {
    name: nameOf(object),
    namespace: namespaceOf(object) || "default",
    provider: object.at("provider").text,
    providerSpec: Buffer.from(JSON.stringify(object.at("providerSpec").value ?? null)),
    zone: String(object.at("nodeTemplate", "zone").value ?? ""),
  };
}

async function readUserData({ userData: file }: ClassOptions): Promise<SecretContent | undefined> {
  if (file === undefined) return undefined;
  const position = { file: labelOf(file) };
  const value = { bytes: await readBytes(file), position: () => position };
  return { position, values: new Map([["userData", value]]), faults: [] };
}

function isFault(part: SecretContent | FileFault | undefined): part is FileFault {
  return part !== undefined && "message" in part;
}
