import { DriverError } from "../../driver/errors.js";
import type { ClassCall, Provider, ProviderContext } from "../../driver/provider.js";
import { fingerprint } from "../../support/fingerprint.js";
import { createPool } from "../../support/pool.js";
import { check } from "./check.js";
import { createMachine } from "./create.js";
import { deleteMachine, previewDeletion } from "./delete.js";
import { listMachines } from "./list.js";
import { parseProviderID } from "./ownership.js";
import { Account, type Project } from "./project.js";
import { parseCredentials } from "./secret.js";
import { parsePlace } from "./spec.js";
import { getMachineStatus } from "./status.js";

export function createProvider(context: ProviderContext): Provider {
  const accounts = createPool<Account>(context.clock);

  /** The key is read from each call's Secret, so a rotated one is used at once. */
  function projectOf(call: ClassCall, providerID = ""): Project {
    const { projectID, key } = parseCredentials(call.secret);
    const account = accounts.get(fingerprint(key), () => new Account(context, key));
    if (providerID && parseProviderID(providerID).projectID !== projectID) {
      throw new DriverError(
        "FailedPrecondition",
        `${providerID} was left alone: it lies outside the Secret's project, ${projectID}`,
      );
    }
    return account.project(projectID, parsePlace(call.spec), call);
  }

  return {
    createMachine: async (call) => createMachine(projectOf(call), call),
    getMachineStatus: async (call) => getMachineStatus(projectOf(call, call.machine.providerID), call),
    deleteMachine: async (call) => deleteMachine(projectOf(call, call.machine.providerID), call),
    previewDeletion: async (call) => previewDeletion(projectOf(call, call.machine.providerID), call),
    listMachines: async (call) => listMachines(projectOf(call), call),
    check: async (call) => check(projectOf(call), call),
    close: (): Promise<void> => accounts.close(),
  };
}
