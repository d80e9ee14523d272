/** The one table from vCenter's faults to codes and shortages. It goes by type, since messages are localised or empty. */
import { DriverError, outOf, type Verdict } from "../../kit/index.js";
import type { Element } from "./api/xml.js";

/** A datastore that is full at power-on, or on vSAN, has no type of its own. A message's key is not localised. */
const DATASTORE_FULL =
  /VMK_NO_SPACE|vob\.swap\.extend|vob\.vsan\.clomd\.needMoreDisks|No space left on device|Failed to extend swap file/;
/** These say that nothing would take the VM, and their causes say why. */
const NO_PLACE = /^(NoCompatible\w+|NoActiveHostInCluster)$/;
/** Causes that pass, as against those of configuration, such as CannotAccessNetwork. */
const HOST_UNAVAILABLE = /^(HostNot(Connected|Reachable)|InvalidHostState|HostInMaintenanceMode|\w*RuleViolation)$/;

/** A fault can quote a value, and user data travels wrapped in forms that the driver's redaction does not know. */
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

/** Gardener takes "NotFound" in a message for a configuration problem, and needs "Unauthorized" to blame credentials. */
const WORDING: Record<string, string> = {
  ManagedObjectNotFound: "the object is gone",
  InvalidLogin: "Unauthorized (InvalidLogin)",
  NotAuthenticated: "Unauthorized (NotAuthenticated)",
};

/** vCenter's own refusal: of a call, of a task, or of one property. */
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

  /** vCenter has not done it, and the VM is still there. A timeout, for one, leaves that open. */
  static isFinal(caught: unknown): caught is VimError {
    return caught instanceof VimError && caught.code !== "Unavailable" && caught.#type !== "ManagedObjectNotFound";
  }
}

/** For a result of DRS or Storage DRS without a recommendation. `none` is the fault that vCenter has for that. */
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

/** vCenter 7 names one in `privilegeId`, and vCenter 8 all in `missingPrivileges`. */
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
