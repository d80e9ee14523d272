import type { ClassCall, Provider, ProviderContext } from "../../driver/provider.js";
import { invalidInput } from "../../driver/validation.js";
import { Cluster } from "./api/cluster.js";
import { Secrets } from "./api/secrets.js";
import { check } from "./check.js";
import { createMachine } from "./create.js";
import { deleteMachine } from "./delete.js";
import { listMachines } from "./list.js";
import { getMachineStatus } from "./status.js";

const NAMESPACE_VARIABLE = "MCM_DRIVER_EXTERNAL_NAMESPACE";
const NAMESPACE = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

export function createProvider(context: ProviderContext): Provider {
  let cluster: Cluster | undefined;

  function secretsOf({ machineClass, signal }: ClassCall): Secrets {
    const separate = context.env[NAMESPACE_VARIABLE];
    const message = "must be the name of a namespace";
    if (!NAMESPACE.test(machineClass.namespace)) throw invalidInput([{ path: ["machineClass", "namespace"], message }]);
    if (separate && !NAMESPACE.test(separate)) throw invalidInput([{ path: [NAMESPACE_VARIABLE], message }]);
    cluster ??= new Cluster(context);
    return new Secrets(cluster, separate || machineClass.namespace, signal);
  }

  return {
    createMachine: async (call) => createMachine(secretsOf(call), call),
    getMachineStatus: async (call) => getMachineStatus(call),
    deleteMachine: async (call) => deleteMachine(secretsOf(call), call),
    listMachines: async (call) => listMachines(secretsOf(call), call),
    check: async (call) => check(() => secretsOf(call), call),
    close: async (): Promise<void> => cluster?.close(),
  };
}
