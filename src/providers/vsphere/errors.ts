/**
 * Translates vCenter's faults into MCM's error codes and into capacity shortages. It goes by the fault's type, because
 * messages can be localised or empty.
 */
import { DriverError, outOf, type Verdict } from "../../kit/index.js";
import type { Element } from "./api/xml.js";

/**
 * A datastore that is full at power-on, or on vSAN, has no fault type of its own. So this matches the message, or the
 * message's key, which is not localised.
 */
const DATASTORE_FULL =
  /VMK_NO_SPACE|vob\.swap\.extend|vob\.vsan\.clomd\.needMoreDisks|No space left on device|Failed to extend swap file/;
/** These faults say only that no host or datastore accepts the VM. Their nested causes say why. */
const NO_PLACE = /^(NoCompatible\w+|NoActiveHostInCluster)$/;
/** Causes that are temporary, unlike configuration errors such as CannotAccessNetwork. */
const HOST_UNAVAILABLE = /^(HostNot(Connected|Reachable)|InvalidHostState|HostInMaintenanceMode|\w*RuleViolation)$/;

/**
 * Matches long base64 text, to redact it. A fault can quote the user data, in encodings that the driver's general
 * redaction does not recognise.
 */
const ENCODED = /[A-Za-z0-9+/]{64,}=*/g;

/** The first row that matches any type in the fault wins, so a cause outranks the wrapper around it. */
const DECISIVE: [RegExp, Verdict][] = [
  [/^(InvalidLogin|NotAuthenticated)$/, "Unauthenticated"],
  [/^(NoPermission|NoPermissionOnHost|RestrictedByAdministrator)$/, "PermissionDenied"],
  [/^(NoDiskSpace|InsufficientStorageSpace|InsufficientDisks)$/, outOf("storage")],
  [/^Insufficient|^NumVirtualCpusExceedsLimit$/, outOf("hosts")],
  // No host will ever fit such a VM, so waiting does not help.
  [/^(NotEnoughCpus|NotEnoughLogicalCpus|MemorySizeNotSupported\w*|NumVirtualCpusNotSupported)$/, "InvalidArgument"],
];
const OTHERS: [RegExp, Verdict][] = [
  [/^(InvalidArgument|InvalidName|InvalidVmConfig|InvalidDevice\w+|InvalidProperty(Value|Type))$/, "InvalidArgument"],
  [/^(TaskInProgress|VAppTaskInProgress|ConcurrentAccess|Timedout|HostCommunication)$/, "Unavailable"],
  [/^DuplicateName$/, "AlreadyExists"],
  [/^(ManagedObjectNotFound|NotFound|NotSupported|MethodDisabled|FileLocked)$/, "FailedPrecondition"],
  [/^(Invalid(Power|Host)?State|HostNotConnected|HostNotReachable|InaccessibleDatastore)$/, "FailedPrecondition"],
];

/**
 * Rewords fault names for Gardener, which classifies errors by their text: it treats "NotFound" as a configuration
 * problem, and recognises bad credentials only by "Unauthorized".
 */
const WORDING: Record<string, string> = {
  ManagedObjectNotFound: "the object is gone",
  InvalidLogin: "Unauthorized (InvalidLogin)",
  NotAuthenticated: "Unauthorized (NotAuthenticated)",
};

/** An error that vCenter itself reports for a call, a task, or a single property. */
export class VimError extends DriverError {
  readonly #type: string;

  /** `action` completes "could not …". */
  constructor(action: string, fault: Element | undefined, message = "") {
    const type = typeOf(fault) || "a fault of no type";
    const types = [...new Set([type, ...causesOf(fault).map(typeOf)])];
    const missing = [fault, ...causesOf(fault)]
      .flatMap(missingPrivileges)
      .map((id) => `the privilege ${id} is missing`);
    const details = [message, ...textsIn(fault, "localizedMessage", "message"), ...missing];
    const reasons = [...new Set(details)].filter(Boolean);
    const text = [
      `could not ${action}`,
      types.map((one) => WORDING[one] ?? one).join(", "),
      reasons.join("; ").replace(ENCODED, "(redacted)"),
    ];
    super(verdictOf(types, [...details, ...textsIn(fault, "key", "reason")].join()), text.filter(Boolean).join(": "));
    this.#type = type;
  }

  static is(caught: unknown, ...types: string[]): caught is VimError {
    return caught instanceof VimError && types.includes(caught.#type);
  }

  /**
   * Whether vCenter certainly did not make the change, and the VM still exists. A timeout, for example, leaves that
   * open.
   */
  static isFinal(caught: unknown): caught is VimError {
    return caught instanceof VimError && caught.code !== "Unavailable" && caught.#type !== "ManagedObjectNotFound";
  }
}

/** Builds the error for when DRS or Storage DRS recommends nothing. `none` is vCenter's fault type for that case. */
export function placementError(action: string, none: string, result: Element | undefined): DriverError {
  const faults = result?.at("drsFault");
  const types = causesOf(faults).map(typeOf);
  const reasons = new Set([...types, ...textsIn(faults, "localizedMessage")].filter(Boolean));
  const message = [`could not ${action}: DRS recommends nothing`, ...reasons].join("; ");
  return new DriverError(verdictOf([none, ...types], textsIn(faults, "key").join()), message);
}

function verdictOf(types: string[], words: string): Verdict {
  const rowIn = (table: [RegExp, Verdict][]): Verdict | undefined =>
    table.find(([pattern]) => types.some((one) => pattern.test(one)))?.[1];
  const decisive = rowIn(DECISIVE) ?? (DATASTORE_FULL.test(words) ? outOf("storage") : undefined);
  const causes = types.filter((one) => one && !NO_PLACE.test(one) && one !== "GenericDrsFault");
  if (decisive || !types.some((one) => NO_PLACE.test(one))) return decisive ?? rowIn(OTHERS) ?? "Internal";
  if (causes.length > 0 && !causes.some((one) => HOST_UNAVAILABLE.test(one))) return "FailedPrecondition";
  return outOf(types.includes("NoCompatibleDatastore") ? "storage" : "hosts");
}

function typeOf(fault: Element | undefined): string {
  return (fault?.type ?? "").replace(/^.*:/, "");
}

/** vCenter 7 names one missing privilege in `privilegeId`, and vCenter 8 names all in `missingPrivileges`. */
function missingPrivileges(fault: Element | undefined): string[] {
  if (!fault || typeOf(fault) !== "NoPermission") return [];
  return [fault.at("privilegeId")?.text ?? "", ...textsIn(fault, "privilegeIds")].filter(Boolean);
}

/** Faults nest in `faultCause`, in NoCompatibleHost's `error` and in GenericDrsFault's `hostFaults`. */
function causesOf(parent: Element | undefined): Element[] {
  return (parent?.all() ?? []).flatMap((child) => [...child.all("fault"), ...causesOf(child)]);
}

/** The texts of all elements with one of these names, at any depth. */
function textsIn(parent: Element | undefined, ...names: string[]): string[] {
  return (parent?.all() ?? []).flatMap((child) => [
    ...names.flatMap((name) => child.all(name)).map(({ text }) => text),
    ...textsIn(child, ...names),
  ]);
}
