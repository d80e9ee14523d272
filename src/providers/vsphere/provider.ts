import type { ClassInput, Provider, ProviderContext } from "../../driver/provider.js";
import { fingerprint } from "../../support/fingerprint.js";
import { createPool } from "../../support/pool.js";
import { VCenter } from "./api/vcenter.js";
import { check } from "./check.js";
import { createMachine } from "./create.js";
import { deleteMachine, releaseKept } from "./delete.js";
import { listMachines } from "./list.js";
import { readCredentials } from "./secret.js";
import { getMachineStatus } from "./status.js";

export function createProvider(context: ProviderContext): Provider {
  const pool = createPool<VCenter>(context.clock);

  function connected<C extends ClassInput, T>(
    work: (vcenter: VCenter, call: C) => Promise<T>,
  ): (call: C) => Promise<T> {
    return async (call: C): Promise<T> => {
      const credentials = readCredentials(call);
      return work(
        pool.get(fingerprint(credentials), () => new VCenter(context, credentials)),
        call,
      );
    };
  }

  return {
    createMachine: connected(createMachine),
    getMachineStatus: connected(getMachineStatus),
    deleteMachine: connected(deleteMachine),
    listMachines: connected(listMachines),
    releaseKept: connected(releaseKept),
    check: connected(check),
    close: pool.close,
  };
}
