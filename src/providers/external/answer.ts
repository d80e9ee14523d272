/**
 * Reads the answer that the user's service writes into the Machine's annotations. It is validated like any other input.
 */
import * as z from "zod";
import {
  type Address,
  type Code,
  DriverError,
  faultsOf,
  formatFault,
  type Machine,
  type MachineInfo,
} from "../../kit/index.js";
import { PLACEHOLDER_SCHEME, PREFIX, PROVIDER_ID, WITHDRAWN } from "./ownership.js";

const NODE_NAME = `${PREFIX}node-name`;
const ADDRESSES = `${PREFIX}addresses`;
const ERROR_CODE = `${PREFIX}error-code`;
const ERROR_MESSAGE = `${PREFIX}error-message`;
const MAX_MESSAGE_LENGTH = 500;
/** Limits the errors in one message, however many invalid annotations somebody has written. */
const MAX_FAULTS = 5;

/**
 * The error codes that a service may report. With others, such as NotFound or Unimplemented, the controller would skip
 * or repeat steps.
 */
const ALLOWED_CODES: readonly Code[] = [
  "ResourceExhausted",
  "Unavailable",
  "InvalidArgument",
  "FailedPrecondition",
  "PermissionDenied",
  "Unauthenticated",
  "Internal",
];

export const providerIDSchema = z
  .string()
  .regex(/^[a-z][a-z0-9+.-]{0,62}:\/\/[\w.~:/@%+=-]{1,440}$/i, "must be an ID such as metal:///rack-1/host-7");
const ip = z.union([z.ipv4(), z.ipv6()]);
const nodeName = z.string().refine((name) => name.length <= 63 && /^[a-z0-9](-*[a-z0-9]|\.[a-z0-9])*$/.test(name), {
  error: "must be at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end",
});

/** None of these error messages quotes an annotation's value. */
const answerSchema = z
  .strictObject({
    [PROVIDER_ID]: providerIDSchema.refine(
      (id) => !id.startsWith(PLACEHOLDER_SCHEME),
      `must not start with ${PLACEHOLDER_SCHEME}`,
    ),
    [NODE_NAME]: nodeName,
    [ADDRESSES]: z
      .string()
      .refine(parseAddresses, "must be IP addresses, separated by commas, each with or without ExternalIP= before it"),
    [ERROR_CODE]: z.string().refine(parseCode, `must be one of ${ALLOWED_CODES.join(", ")}`),
    [ERROR_MESSAGE]: z.string(),
    [WITHDRAWN]: z.string(),
  })
  .partial();

/** The machine that the service made, the error that it reports, or undefined while it has not answered. */
export function readAnswer(machine: Machine): MachineInfo | DriverError | undefined {
  const answer = answerOf(machine);
  const providerID = answer[PROVIDER_ID];
  // A provider ID takes precedence over an earlier error, so a service need not remove its error annotation.
  const { [ERROR_CODE]: errorCode, ...success } = answer;
  const faults = faultsOf(answerSchema, providerID ? success : answer, []).slice(0, MAX_FAULTS);
  if (faults.length > 0) {
    const described = faults.map((fault) => `annotation ${harmless(formatFault(fault))}`).join("; ");
    return new DriverError("InvalidArgument", `the service's answer is malformed: ${described}`);
  }
  if (providerID) return describeInstance(machine, providerID);
  const code = parseCode(errorCode ?? "");
  const reason = harmless(answer[ERROR_MESSAGE] ?? "it gave no reason");
  const verdict = code === "ResourceExhausted" ? [{ resource: "hosts", scope: "the service" } as const] : code;
  return verdict && new DriverError(verdict, `the service could not make the machine: ${reason}`);
}

/** Describes the instance. It never throws, because an annotation that has become invalid must not block a deletion. */
export function describeInstance(machine: Machine, providerID: string): MachineInfo {
  const answer = answerOf(machine);
  return {
    providerID,
    // Once the controller has paired the Machine with a Node, no annotation can point it at another.
    nodeName: machine.labels.node || (nodeName.safeParse(answer[NODE_NAME]).data ?? machine.name),
    addresses: parseAddresses(answer[ADDRESSES] ?? "") ?? [],
  };
}

/** A blank value counts as absent. */
function answerOf({ annotations }: Machine): Record<string, string | undefined> {
  const entries = Object.entries(annotations).map(([key, value]) => [key, value.trim()] as const);
  return Object.fromEntries(entries.filter(([key, value]) => key.toLowerCase().startsWith(PREFIX) && value !== ""));
}

function parseCode(text: string): Code | undefined {
  return ALLOWED_CODES.find((code) => code.toLowerCase() === text.toLowerCase());
}

function parseAddresses(text: string): Address[] | undefined {
  const addresses = text.split(",").map((entry) => {
    const address = entry.trim().replace(/^(Ex|In)ternalIP=/i, "");
    return { type: /^\s*ExternalIP=/i.test(entry) ? "ExternalIP" : "InternalIP", address };
  });
  return addresses.every(({ address }) => ip.safeParse(address).success) ? addresses : undefined;
}

/**
 * Shortens a text from the service, and replaces its square brackets, in which MCM looks for an error code. Phrases
 * that MCM acts on need no handling here, because the driver neutralises them in every message.
 */
function harmless(text: string): string {
  const cut = text.length > MAX_MESSAGE_LENGTH ? `${[...text].slice(0, MAX_MESSAGE_LENGTH).join("")}...` : text;
  return cut.replaceAll("[", "(").replaceAll("]", ")");
}
