/** Turns a request into a provider's input, and finds what is wrong with it. */
import * as z from "zod";
import type { Sourced } from "../kit/access.js";
import type { DriverError } from "../kit/errors.js";
import { type Fault, InvalidInput, invalidField, refuseFaults } from "../kit/faults.js";
import type { ProviderModule } from "../kit/module.js";
import type { ClassInput } from "../kit/provider.js";
import { faultsOf } from "../kit/schema.js";
import { countValues, isRecord, nestsDeeperThan, parseJson, valueAt } from "../support/json.js";
import { MIB } from "../support/units.js";
import type { MachineClass, Secret } from "./generated/mcm/driver/v1/driver.js";
import { PERIOD_OPTION, periodSchema } from "./period.js";

const MAX_SPEC_BYTES = MIB;
const MAX_SECRET_BYTES = 2 * MIB;
const MAX_SECRET_KEYS = 10_000;
const MAX_SPEC_DEPTH = 32;
/** Each wrong value becomes a fault, which takes far more memory than the value did. */
const MAX_SPEC_VALUES = 10_000;

const PERIOD_ANNOTATION = ["metadata", "annotations", PERIOD_OPTION];

const machineNameSchema = z
  .string()
  .max(253, { error: "must be at most 253 characters", abort: true })
  .regex(
    /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/,
    "must be lower-case letters, digits, '-' and '.', with a letter or digit at each end",
  );

export interface ClassRequest {
  machineClass?: MachineClass | undefined;
  secret?: Secret | undefined;
}

/** The limits of every call. A client checks them too, so that gRPC's own size limit is never reached. */
export function sizeFaults({ machineClass, secret }: ClassRequest): Fault[] {
  const keys = Object.keys(secret?.data ?? {});
  if (keys.length > MAX_SECRET_KEYS) {
    return [{ path: ["secret"], message: `has ${keys.length} keys; the limit is ${MAX_SECRET_KEYS}` }];
  }
  const secretBytes = keys.reduce((sum, key) => sum + key.length + (secret?.data[key]?.length ?? 0), 0);
  const sizes = [
    ["providerSpec", machineClass?.providerSpec.length ?? 0, MAX_SPEC_BYTES],
    ["secret", secretBytes, MAX_SECRET_BYTES],
  ] as const;
  return sizes
    .filter(([, size, limit]) => size > limit)
    .map(([field, size, limit]) => ({ path: [field], message: `has ${size} bytes; the limit is ${limit / MIB} MiB` }));
}

/** Refuses a request that is past a limit or has no readable providerSpec. */
export function readClass(request: ClassRequest): ClassInput {
  refuseFaults(sizeFaults(request));
  const { name = "", namespace = "", providerSpec = "" } = request.machineClass ?? {};
  const spec = parseJson(providerSpec.toString());
  const refuse = (message: string): Error => invalidField(["providerSpec"], message);
  if (!isRecord(spec)) throw refuse("must be a JSON object");
  if (nestsDeeperThan(spec, MAX_SPEC_DEPTH)) throw refuse(`nests deeper than ${MAX_SPEC_DEPTH} levels`);
  if (countValues(spec) > MAX_SPEC_VALUES) throw refuse(`has more than ${MAX_SPEC_VALUES} values`);
  return { machineClass: { name, namespace }, spec, secret: request.secret?.data ?? {} };
}

/**
 * The controller takes a Secret that does not exist for one without keys. That passes, as when a Secret is replaced, so
 * it must not get a code after which a delete waits 10 minutes.
 */
export function blameMissingSecret(error: DriverError, { secret }: ClassRequest): DriverError {
  const keys = Object.keys(secret?.data ?? {});
  const isOfAbsentKey = ({ path: [root, key] }: Fault): boolean => root === "secret" && !keys.includes(String(key));
  const lacksKey = error instanceof InvalidInput && error.faults.some(isOfAbsentKey);
  if (!lacksKey || keys.some((key) => key !== "userData")) return error;
  const name = secret?.name ? `the Secret ${JSON.stringify(secret.name)}` : "the class's Secret";
  return error.with({
    verdict: "Unavailable",
    message: `${name} is missing, or holds no credentials (${error.message})`,
  });
}

/** Whether a class's tag or annotation is meant for this driver. */
export function isOption(key: string): boolean {
  return key.toLowerCase().startsWith("mcm-driver.");
}

/** The class's annotations by their keys in lower case. Unknown ones are ignored: a typo must not stop a pool. */
export function classAnnotations({ machineClass }: ClassRequest): Record<string, string> {
  const entries = Object.entries(machineClass?.annotations ?? {});
  return Object.fromEntries(entries.map(([key, value]) => [key.toLowerCase(), value]));
}

/** The class's `mcm-driver.*` tags, unchecked. */
function classTags(module: ProviderModule, input: ClassInput): Record<string, unknown> {
  const tags = valueAt(input.spec, ...module.tagsPath);
  const entries = Object.entries(isRecord(tags) ? tags : {});
  return Object.fromEntries(entries.filter(([key]) => isOption(key)));
}

/** The period that the class itself sets, unchecked: by its annotation, else by its tag. */
export function classPeriod(
  module: ProviderModule,
  input: ClassInput,
  annotations: Readonly<Record<string, string>>,
): Sourced | undefined {
  const [annotated, tagged] = [annotations[PERIOD_OPTION], classTags(module, input)[PERIOD_OPTION]];
  if (annotated !== undefined) return { value: annotated, from: PERIOD_ANNOTATION };
  return typeof tagged === "string"
    ? { value: tagged, from: ["providerSpec", ...module.tagsPath, PERIOD_OPTION] }
    : undefined;
}

/** The schema of every class tag that a provider's classes may carry. */
export function classTagsSchema(module: ProviderModule): z.ZodObject {
  return z
    .strictObject({ ...(module.holdsOnShortage && { [PERIOD_OPTION]: periodSchema }), ...module.tagSchemas })
    .partial();
}

/** Everything that forbids a create and shows without the cloud. Other calls need less. */
export function createFaults(
  module: ProviderModule,
  input: ClassInput,
  annotations: Readonly<Record<string, string>>,
  machineName?: string,
): Fault[] {
  const period = module.holdsOnShortage ? annotations[PERIOD_OPTION] : undefined;
  const faults = [
    ...faultsOf(machineNameSchema.optional(), machineName, ["machine", "name"]),
    ...module.validate(input, machineName),
    ...faultsOf(classTagsSchema(module), classTags(module, input), ["providerSpec", ...module.tagsPath]),
    ...faultsOf(periodSchema.optional(), period, PERIOD_ANNOTATION),
  ];
  // The spec's schema and the tag's own can both object to one value.
  return [...new Map(faults.map((fault) => [JSON.stringify(fault), fault])).values()];
}
