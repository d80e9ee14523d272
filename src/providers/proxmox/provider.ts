import type { ClassCall, Provider, ProviderContext } from "../../driver/provider.js";
import { fingerprint } from "../../support/fingerprint.js";
import { createPool } from "../../support/pool.js";
import { UnstartedClones } from "../../support/unstarted-clones.js";
import { Api } from "./api/client.js";
import { check } from "./check.js";
import { createMachine } from "./create.js";
import { deleteMachine, previewDeletion, releaseKept } from "./delete.js";
import type { ClassJob } from "./job.js";
import { Ledger } from "./ledger.js";
import { listMachines } from "./list.js";
import { scopeOf } from "./ownership.js";
import { readCredentials } from "./secret.js";
import { getMachineStatus } from "./status.js";

export function createProvider(context: ProviderContext): Provider {
  const apis = createPool<Api>(context.clock);
  /** By entry node, not by login: classes with tokens of their own still share the nodes' memory. */
  const ledgers = new Map<string, Ledger>();
  const unstarted: ClassJob["unstarted"] = new UnstartedClones();

  function jobOf<C extends ClassCall>(call: C): C & ClassJob {
    const credentials = readCredentials(call.secret, context.env);
    const scope = scopeOf(call);
    const api = apis.get(fingerprint(credentials), () => new Api(context, credentials));
    const ledger = credentials.urls.map((url) => ledgers.get(url)).find(Boolean) ?? new Ledger(context.clock);
    for (const url of credentials.urls) ledgers.set(url, ledger);
    return { ...call, api, ledger, scope, unstarted };
  }

  return {
    createMachine: async (call) => createMachine(jobOf(call)),
    getMachineStatus: async (call) => getMachineStatus(jobOf(call)),
    deleteMachine: async (call) => deleteMachine(jobOf(call)),
    previewDeletion: async (call) => previewDeletion(jobOf(call)),
    listMachines: async (call) => listMachines(jobOf(call)),
    releaseKept: async (call) => releaseKept(jobOf(call)),
    check: async (call) => check(jobOf(call)),
    close: (): Promise<void> => apis.close(),
  };
}
