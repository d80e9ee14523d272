/** The one table from vCenter's faults to MCM's codes. It goes by type, since messages are localised or empty. */
import { type Code, DriverError } from "../../driver/errors.js";
import { isRateLimited, isServerFault } from "../../support/http/client.js";
import { type HttpResponse, TransportError } from "../../support/http/types.js";
import type { Element } from "./api/xml.js";

const OUT_OF_STORAGE = /^(NoDiskSpace|InsufficientStorageSpace)$/;

/** A fault can quote a value, and user data travels wrapped in forms that the driver's redaction does not know. */
const ENCODED = /[A-Za-z0-9+/]{64,}=*/g;

/** The first row that matches any type in the fault wins, so a cause outranks the wrapper around it. */
const CODES: [RegExp, Code][] = [
  [/^(InvalidLogin|NotAuthenticated)$/, "Unauthenticated"],
  [/^(NoPermission|NoPermissionOnHost|RestrictedByAdministrator)$/, "PermissionDenied"],
  [/^Insufficient|^(NumVirtualCpusExceedsLimit|NoDiskSpace)$/, "ResourceExhausted"],
  // No host will ever fit such a VM, so waiting does not help.
  [/^(NotEnoughCpus|NotEnoughLogicalCpus|MemorySizeNotSupported\w*|NumVirtualCpusNotSupported)$/, "InvalidArgument"],
  [/^(NoCompatibleHost\w*|NoCompatibleDatastore|NoActiveHostInCluster)$/, "ResourceExhausted"],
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
export class VimFault extends DriverError {
  readonly #type: string;

  /** `action` completes "could not …". */
  constructor(action: string, fault: Element | undefined, message = "") {
    const type = typeOf(fault) || "a fault of no type";
    const types = [...new Set([type, ...causesOf(fault).map(typeOf)])];
    const code = CODES.find(([pattern]) => types.some((one) => pattern.test(one)))?.[1] ?? "Internal";
    const privilege = type === "NoPermission" ? fault?.at("privilegeId")?.text : undefined;
    const details = [message, ...detailsOf(fault), privilege && `the privilege ${privilege} is missing`];
    // The simulator's message is the Go name of the type.
    const reasons = [...new Set(details)].filter((text) => text && !text.startsWith("*types."));
    const text = [
      `could not ${action}`,
      types.map((one) => WORDING[one] ?? one).join(", "),
      reasons.join("; ").replace(ENCODED, "(redacted)"),
    ];
    super(code, text.filter(Boolean).join(": "), { reclaimable: types.some((one) => OUT_OF_STORAGE.test(one)) });
    this.#type = type;
  }

  static is(caught: unknown, ...types: string[]): caught is VimFault {
    return caught instanceof VimFault && types.includes(caught.#type);
  }
}

/** No word from vCenter on a request that may have reached it. */
export class UnknownOutcome extends DriverError {
  constructor(message: string) {
    super("Unavailable", message);
  }
}

export function mayHaveHappened(caught: unknown): boolean {
  return caught instanceof UnknownOutcome || (caught instanceof TransportError && caught.failure === "lost");
}

/** An answer that is not SOAP comes from something in front of vCenter, and proves nothing about any VM. */
export function foreignAnswer(action: string, response: HttpResponse): DriverError {
  const { status } = response;
  const message = `could not ${action}: the answer (HTTP ${status}) is not vCenter's`;
  if (status < 300 || isServerFault(response)) return new UnknownOutcome(message);
  if (isRateLimited(response)) return new DriverError("Unavailable", message);
  if (status === 401) return new DriverError("Unauthenticated", `${message}: Unauthorized`);
  return new DriverError(status === 403 ? "PermissionDenied" : "FailedPrecondition", message);
}

/** The simulator calls some types by the name of their SOAP element, which ends in one more "Fault". */
function typeOf(fault: Element | undefined): string {
  return (fault?.type ?? "")
    .replace(/^.*:/, "")
    .replace(/^(AlreadyUpgraded|InvalidPowerState|InvalidProperty)Fault$/, "$1");
}

/** Faults nest in `faultCause`, in NoCompatibleHost's `error` and in GenericDrsFault's `hostFaults`. */
function causesOf(parent: Element | undefined): Element[] {
  return (parent?.all() ?? []).flatMap((child) => [...child.all("fault"), ...causesOf(child)]);
}

function detailsOf(parent: Element | undefined): string[] {
  return (parent?.all() ?? []).flatMap((child) => [
    ...[...child.all("localizedMessage"), ...child.all("message")].map(({ text }) => text),
    ...detailsOf(child),
  ]);
}
