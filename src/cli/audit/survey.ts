/** Audits all classes of the files together, so that each part counts once however many list it. */
import pLimit from "p-limit";
import { type ClassAudit, keyOf, type Previews } from "../../driver/audit.js";
import type { Driver } from "../../driver/driver.js";
import { Machine } from "../../driver/generated/mcm/driver/v1/driver.js";
import { type Code, DriverError } from "../../kit/errors.js";
import { objectKey } from "../../support/object-key.js";
import type { LoadedRequest } from "../manifests/load.js";
import { type MachineObject, machinesIn } from "../manifests/machines.js";
import { type JudgedPart, judgeClass, type Snapshot, VERDICTS } from "./verdicts.js";

const CALLS_AT_A_TIME = 16;

export interface SurveyInput {
  classes: readonly LoadedRequest[];
  machines: readonly MachineObject[];
  /** When the Machines were read. */
  takenAt: number;
  /** A namespace of which the files hold no Machine has none. */
  zeroMachines: boolean;
  now: number;
}

export interface SurveyedPart extends JudgedPart {
  /** Each class that has it, as NAMESPACE/NAME. */
  classes: string[];
}

/** A Machine whose provider ID no class lists. */
export interface LostMachine {
  machine: MachineObject;
  class: string;
  verdict: "no-server" | "other-id" | "unlisted";
  reason: string;
}

export interface Survey {
  parts: SurveyedPart[];
  lost: LostMachine[];
  failures: { name: string; code: Code; message: string }[];
  /** What is not known. */
  warnings: string[];
}

interface Audited {
  request: LoadedRequest;
  audit: ClassAudit;
}

export async function takeSurvey(driver: Driver, input: SurveyInput, signal?: AbortSignal): Promise<Survey> {
  const survey: Survey = { parts: [], lost: [], failures: [], warnings: [] };
  const previews: Previews = new Map();
  const results = await pLimit(CALLS_AT_A_TIME).map(input.classes, async (request): Promise<Audited[]> => {
    try {
      return [{ request, audit: await driver.auditClass(request, previews, signal) }];
    } catch (caught) {
      const { code, message } = DriverError.from(caught);
      survey.failures.push({ name: objectKey(request.machineClass), code, message });
      return [];
    }
  });

  const parts = new Map<string, SurveyedPart>();
  for (const namespace of new Set(input.classes.map(({ machineClass }) => machineClass.namespace))) {
    const audited = results.flat().filter(({ request }) => request.machineClass.namespace === namespace);
    const machines = machinesIn(namespace, input.machines);
    const snapshot: Snapshot | undefined =
      machines.length > 0 || input.zeroMachines
        ? { machines: new Map(machines.map((one) => [one.name, one])), takenAt: input.takenAt }
        : undefined;
    for (const { request, audit } of audited) {
      for (const part of judgeClass(audit, { namespace, snapshot, now: input.now })) {
        const key = `${audit.cloud} ${keyOf(part)}`;
        parts.set(key, merge(parts.get(key), { ...part, classes: [objectKey(request.machineClass)] }));
      }
    }
    survey.lost.push(...(await findLost(driver, machines, audited, signal)));
    survey.warnings.push(
      ...new Set(audited.flatMap(({ audit }) => audit.warnings)),
      ...(snapshot ? uncheckedIn(namespace, machines, audited) : [withoutMachines(namespace)]),
    );
  }
  return { ...survey, parts: [...parts.values()].map(withFittingCommands) };
}

function merge(earlier: SurveyedPart | undefined, part: SurveyedPart): SurveyedPart {
  if (!earlier) return part;
  const winner = VERDICTS.indexOf(part.verdict) < VERDICTS.indexOf(earlier.verdict) ? part : earlier;
  return { ...winner, classes: [...new Set([...earlier.classes, ...part.classes])] };
}

function withFittingCommands(part: SurveyedPart): SurveyedPart {
  if (part.verdict === "stays") return part;
  return { ...part, remove: undefined, inspect: part.verdict === "unknown" && part.finding ? part.inspect : [] };
}

/** A list proves no absence, so each server that it lacks is asked for by its ID. */
async function findLost(
  driver: Driver,
  machines: readonly MachineObject[],
  audited: readonly Audited[],
  signal: AbortSignal | undefined,
): Promise<LostMachine[]> {
  const servers = audited.flatMap(({ audit }) => audit.entries).filter(({ leftover }) => !leftover);
  const listed = new Set(servers.map(({ name, providerID }) => `${name} ${providerID}`));
  const suspects = machines.filter(
    ({ name, providerID, deleting }) => providerID && !deleting && !listed.has(`${name} ${providerID}`),
  );
  const lost = await pLimit(CALLS_AT_A_TIME).map(suspects, async (machine): Promise<LostMachine[]> => {
    const request = requestOf(machine, audited);
    if (!request) return [];
    const { name, providerID: providerId } = machine;
    const about = { machine, class: objectKey(request.machineClass) };
    const other = servers.find((one) => one.name === name);
    if (other) return [{ ...about, verdict: "other-id", reason: `its server is listed as ${other.providerID}` }];
    try {
      // Without a UID, no provider repairs anything.
      await driver.getMachineStatus({ ...request, machine: Machine.fromPartial({ name, providerId }) }, signal);
      return [{ ...about, verdict: "unlisted", reason: "no class lists its provider ID" }];
    } catch (caught) {
      const { code, message } = DriverError.from(caught);
      if (code === "NotFound") return [{ ...about, verdict: "no-server", reason: "the cloud has no such server" }];
      return [{ ...about, verdict: "unlisted", reason: `no class lists its provider ID: ${message}` }];
    }
  });
  return lost.flat();
}

function requestOf({ className }: MachineObject, audited: readonly Audited[]): LoadedRequest | undefined {
  return audited.find(({ request }) => request.machineClass.name === className)?.request;
}

function uncheckedIn(namespace: string, machines: readonly MachineObject[], audited: readonly Audited[]): string[] {
  const unchecked = machines.filter((machine) => !requestOf(machine, audited));
  return [...new Set(unchecked.map(({ className }) => className))].map(
    (name) => `class ${namespace}/${name} was not audited, so it is not known whether its Machines have their servers`,
  );
}

function withoutMachines(namespace: string): string {
  return (
    `the files hold no Machine of namespace ${namespace}, so it is not known which servers the orphan collector will ` +
    "delete, nor what a waiting Machine keeps. Add the Machines, or --zero-machines if there is none"
  );
}
