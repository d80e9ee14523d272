/** What all providers say and decide alike about whose a resource is. */
import { DriverError } from "./errors.js";

/** For what a provider ID names, and cannot be proven to be the Machine's. It is neither absent nor ours to touch. */
export function leftAlone(what: string, machineName: string, why: string): DriverError {
  return new DriverError("FailedPrecondition", `${what} was left alone, as it may not be ${machineName}: ${why}`);
}

/** The class's place cannot say that another's server is gone, and the class has no say in that other place. */
export function outsidePlace(providerID: string, place: string): DriverError {
  return new DriverError("FailedPrecondition", `${providerID} was left alone: it lies outside ${place}`);
}
