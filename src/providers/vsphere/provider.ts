import type { ClassInput, Provider, ProviderContext } from "../../driver/provider.js";
import { fingerprint } from "../../support/fingerprint.js";
import { createPool } from "../../support/pool.js";
import { VCenter } from "./api/vcenter.js";
import { check } from "./check.js";
import { createMachine } from "./create.js";
import { deleteMachine, previewDeletion, releaseKept } from "./delete.js";
import { listMachines } from "./list.js";
import { readCredentials } from "./secret.js";
import { getMachineStatus } from "./status.js";

export function createProvider(context: ProviderContext): Provider {
  const vcenters = createPool<VCenter>(context.clock);

  function vcenterOf(call: ClassInput): VCenter {
    const credentials = readCredentials(call);
    return vcenters.get(fingerprint(credentials), () => new VCenter(context, credentials));
  }

  return {
    createMachine: async (call) => createMachine(vcenterOf(call), call),
    getMachineStatus: async (call) => getMachineStatus(vcenterOf(call), call),
    deleteMachine: async (call) => deleteMachine(vcenterOf(call), call),
    previewDeletion: async (call) => previewDeletion(vcenterOf(call), call),
    listMachines: async (call) => listMachines(vcenterOf(call), call),
    releaseKept: async (call) => releaseKept(vcenterOf(call), call),
    check: async (call) => check(vcenterOf(call), call),
    close: (): Promise<void> => vcenters.close(),
  };
}
