/** The errors for a cloud resource that may belong to someone else, worded alike for all providers. */
import { DriverError } from "./errors.js";

/**
 * Makes the FailedPrecondition error for a server that exists, but cannot be shown to belong to the Machine. Such a
 * server must be neither changed nor reported as absent. `what` names it, as in "server 1f3a…", and `why` says which
 * ownership check failed.
 */
export function leftAlone(what: string, machineName: string, why: string): DriverError {
  return new DriverError("FailedPrecondition", `${what} was left alone, as it may not be ${machineName}: ${why}`);
}

/**
 * Makes the FailedPrecondition error for a provider ID that points outside the MachineClass's own project, region or
 * datacenter. The provider cannot tell whether such a server is gone, and must not touch it. `place` says where the
 * class belongs, as in "the class's region, eu-1".
 */
export function outsidePlace(providerID: string, place: string): DriverError {
  return new DriverError("FailedPrecondition", `${providerID} was left alone: it lies outside ${place}`);
}
