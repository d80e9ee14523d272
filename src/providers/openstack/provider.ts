import type { ClassCall, MachineCall, Provider, ProviderContext } from "../../driver/provider.js";
import { parseOrRefuse, secretText } from "../../driver/validation.js";
import { fingerprint } from "../../support/fingerprint.js";
import { createPool } from "../../support/pool.js";
import { type Cloud, openCloud } from "./api/cloud.js";
import { check } from "./check.js";
import { createMachine } from "./create.js";
import { deleteMachine, releaseKept } from "./delete.js";
import { listMachines } from "./list.js";
import { marksOf, parseProviderID } from "./ownership.js";
import type { ClassScope, MachineScope } from "./scope.js";
import { credentialsSchema } from "./secret.js";
import { identitySchema } from "./spec.js";
import { getMachineStatus } from "./status.js";

export function createProvider(context: ProviderContext): Provider {
  const clouds = createPool<Cloud>(context.clock);

  function classScope<C extends ClassCall>(call: C, otherRegion?: string): C & ClassScope {
    const { spec: identity } = parseOrRefuse(identitySchema, call.spec, ["providerSpec"]);
    const credentials = parseOrRefuse(credentialsSchema, secretText(call.secret), ["secret"]);
    const region = otherRegion ?? identity.region;
    const cloud = clouds.get(fingerprint(credentials, region), () => openCloud(context, credentials, region));
    return { ...call, clock: context.clock, cloud, identity, marks: marksOf(identity.tags) };
  }

  /** A provider ID names its region. Another region's 404 would be no proof that the server is gone. */
  function machineScope(call: MachineCall): MachineScope {
    const { region, ...target } = parseProviderID(call.machine.providerID);
    return { ...classScope(call, region), name: call.machine.name, target };
  }

  return {
    createMachine: async (call) => createMachine(machineScope(call)),
    getMachineStatus: async (call) => getMachineStatus(machineScope(call)),
    deleteMachine: async (call) => deleteMachine(machineScope(call)),
    releaseKept: async (call) => releaseKept(machineScope(call)),
    listMachines: async (call) => listMachines(classScope(call)),
    check: async (call) => check(classScope(call)),
    close: (): Promise<void> => clouds.close(),
  };
}
