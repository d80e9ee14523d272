import type { ClassCall, Provider, ProviderContext } from "../../driver/provider.js";
import { invalidInput } from "../../driver/validation.js";
import { Cluster } from "./api/cluster.js";
import { type Control, Machines } from "./api/machines.js";
import { Secrets } from "./api/secrets.js";
import { check } from "./check.js";
import { createMachine } from "./create.js";
import { deleteMachine, previewDeletion } from "./delete.js";
import { listMachines } from "./list.js";
import { getMachineStatus } from "./status.js";

const NAMESPACE_VARIABLE = "MCM_DRIVER_EXTERNAL_NAMESPACE";
const NAMESPACE = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

export function createProvider(context: ProviderContext): Provider {
  let cluster: Cluster | undefined;

  function controlOf({ machineClass, signal }: ClassCall): Control {
    const separate = context.env[NAMESPACE_VARIABLE];
    const message = "must be the name of a namespace";
    if (!NAMESPACE.test(machineClass.namespace)) throw invalidInput([{ path: ["machineClass", "namespace"], message }]);
    if (separate && !NAMESPACE.test(separate)) throw invalidInput([{ path: [NAMESPACE_VARIABLE], message }]);
    cluster ??= new Cluster(context);
    return {
      secrets: new Secrets(cluster, separate || machineClass.namespace, signal),
      machines: new Machines(cluster, signal),
    };
  }

  return {
    createMachine: async (call) => createMachine(controlOf(call).secrets, call),
    getMachineStatus: async (call) => getMachineStatus(() => controlOf(call).secrets, call),
    deleteMachine: async (call) => deleteMachine(controlOf(call), call),
    previewDeletion: async (call) => previewDeletion(controlOf(call), call),
    listMachines: async (call) => listMachines(controlOf(call).secrets, call),
    check: async (call) => check(() => controlOf(call), call),
    close: async (): Promise<void> => cluster?.close(),
  };
}
