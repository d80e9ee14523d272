import { DriverError } from "../../driver/errors.js";
import type { ClassCall, MachineCall, Provider, ProviderContext } from "../../driver/provider.js";
import { parseOrRefuse, secretText } from "../../driver/validation.js";
import { fingerprint } from "../../support/fingerprint.js";
import { createPool } from "../../support/pool.js";
import { type Cloud, openCloud } from "./api/cloud.js";
import { check } from "./check.js";
import { createMachine } from "./create.js";
import { deleteMachine, previewDeletion, releaseKept } from "./delete.js";
import { listMachines } from "./list.js";
import { keysOf, parseProviderID } from "./ownership.js";
import type { ClassScope, MachineScope } from "./scope.js";
import { credentialsSchema } from "./secret.js";
import { identitySchema } from "./spec.js";
import { getMachineStatus } from "./status.js";

export function createProvider(context: ProviderContext): Provider {
  const clouds = createPool<Cloud>(context.clock);

  function classScope<C extends ClassCall>(call: C): C & ClassScope {
    const { spec: identity } = parseOrRefuse(identitySchema, call.spec, ["providerSpec"]);
    const credentials = parseOrRefuse(credentialsSchema, secretText(call.secret), ["secret"]);
    const { region } = identity;
    const cloud = clouds.get(fingerprint(credentials, region), () => openCloud(context, credentials, region));
    const marks = { ...keysOf(identity.tags), namespace: call.machineClass.namespace };
    return { ...call, clock: context.clock, cloud, identity, marks };
  }

  /** The class's region cannot say that another's server is gone, and the class has no say in that other region. */
  function machineScope(call: MachineCall): MachineScope {
    const { name, providerID } = call.machine;
    const scope = classScope(call);
    const { region = scope.cloud.region, ...target } = parseProviderID(providerID, name);
    if (region === scope.cloud.region) return { ...scope, name, target };
    const message = `${providerID} was left alone: it lies outside the class's region, ${scope.cloud.region}`;
    throw new DriverError("FailedPrecondition", message);
  }

  return {
    createMachine: async (call) => createMachine(machineScope(call)),
    getMachineStatus: async (call) => getMachineStatus(machineScope(call)),
    deleteMachine: async (call) => deleteMachine(machineScope(call)),
    previewDeletion: async (call) => previewDeletion(machineScope(call)),
    releaseKept: async (call) => releaseKept(machineScope(call)),
    listMachines: async (call) => listMachines(classScope(call)),
    check: async (call) => check(classScope(call)),
    close: (): Promise<void> => clouds.close(),
  };
}
