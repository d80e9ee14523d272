/** Checks a class's nodeTemplate against MCM's CRD, MCM's own validation and the size of the class's machines. */
import * as z from "zod";
import { type Fault, formatPath } from "../../kit/faults.js";
import type { MachineSize } from "../../kit/provider.js";
import { faultsOf } from "../../kit/schema.js";
import { isRecord } from "../../support/json.js";
import { didYouMean } from "../../support/nearest.js";
import { counted } from "../../support/plural.js";
import { MIB } from "../../support/units.js";
import type { Located } from "../yaml/located.js";
import { parseQuantity } from "./quantity.js";

const ROOT = "nodeTemplate";
/** A Node reports less memory than its machine has, since the kernel keeps some. */
const MIN_MEMORY_SHARE = 0.85;
/** A flavor of "16 GiB" can have a few MiB less. */
const MAX_MEMORY_SHARE = 1.01;

const quantities = z.record(
  z.string(),
  z
    .unknown()
    .refine(
      (value) => parseQuantity(value) !== undefined,
      'must be a whole number, or a quantity such as "0.5", 500m or 8Gi',
    ),
);

const crdSchema = z.object({
  capacity: quantities,
  virtualCapacity: quantities.optional(),
  instanceType: z.string(),
  region: z.string(),
  zone: z.string(),
  architecture: z.string().optional(),
});

const given = z.unknown().refine((value) => value !== undefined, "is required");
const filled = z.string().min(1, "must not be empty");

/** What MCM's `validateNodeTemplate` requires before each reconciliation of a Machine. */
const controllerSchema = z.object({
  capacity: z.object({ cpu: given, gpu: given, memory: given }),
  instanceType: filled,
  region: filled,
  zone: filled,
});

export function nodeTemplateFaults(machineClass: Located): Fault[] {
  const template = machineClass.at(ROOT);
  const value = withoutNulls(template.value) ?? undefined;
  const refusals = (schema: z.ZodType, outcome: string): Fault[] =>
    faultsOf(schema.optional(), value, [ROOT]).map(({ path, message }) => ({
      path,
      message: `${message}; ${outcome}`,
    }));

  const ofCrd = refusals(crdSchema, "MCM's CRD refuses the class");
  const refused = new Set(ofCrd.map(({ path }) => formatPath(path)));
  const ofController = refusals(controllerSchema, "MCM's controller serves no Machine of the class");
  return [...ofCrd, ...ofController.filter(({ path }) => !refused.has(formatPath(path))), ...misspelt(template)];
}

export function sizeMismatches(machineClass: Located, { cpus, memoryMiB }: MachineSize): Fault[] {
  function compare(resource: string, size: string, fits: (amount: number) => boolean): Fault[] {
    const path = [ROOT, "capacity", resource];
    const { value } = machineClass.at(...path);
    const amount = parseQuantity(value);
    if (amount === undefined || fits(amount)) return [];
    return [{ path, message: `does not match the machines' ${size}, so the autoscaler misjudges an empty pool` }];
  }
  const isShare = (share: number): boolean => share >= MIN_MEMORY_SHARE && share <= MAX_MEMORY_SHARE;
  return [
    ...(cpus ? compare("cpu", counted(cpus, "CPU"), (amount) => amount.toFixed(3) === cpus.toFixed(3)) : []),
    ...(memoryMiB ? compare("memory", `${memoryMiB} MiB`, (bytes) => isShare(bytes / MIB / memoryMiB)) : []),
  ];
}

/** Finds misspelt fields. The CRD accepts unknown fields, so nothing else would report a typo. */
function misspelt({ keys }: Located): Fault[] {
  const absent = Object.keys(crdSchema.shape).filter((key) => !keys.includes(key));
  return keys.flatMap((key) => {
    const hint = didYouMean(key, absent);
    return hint ? { path: [ROOT, key], message: `is ignored${hint}` } : [];
  });
}

/** `kubectl apply` leaves out a field whose value is null. */
function withoutNulls(value: unknown): unknown {
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).filter(([, one]) => one !== null);
  return Object.fromEntries(entries.map(([key, one]) => [key, withoutNulls(one)]));
}
