/** Which of DRS and Storage DRS places a class's clones, and whether it is on. */
import { invalidField } from "../../kit/index.js";
import type { Connection } from "./api/connection.js";
import { retrieve } from "./api/properties.js";
import type { Chosen } from "./destination.js";
import type { Plan } from "./plan.js";

const DRS = { name: "DRS", property: "configurationEx", flag: "drsConfig.enabled", instead: "hostSystem" };
const STORAGE_DRS = {
  name: "Storage DRS",
  property: "podStorageDrsEntry",
  flag: "storageDrsConfig.podConfig.enabled",
  instead: "datastore in its place",
};

/**
 * Returns the datastore cluster or compute cluster whose DRS places the VM, if there is one. If no host is named or
 * recommended, vCenter picks any host that fits.
 */
export function adviserOf({ compute, storage }: Pick<Plan, "compute" | "storage">): Chosen | undefined {
  if (storage.field === "datastoreCluster") return storage;
  return compute.field === "computeCluster" ? compute : undefined;
}

export async function refuseDrsOff({ session }: Connection, adviser: Chosen, signal: AbortSignal): Promise<void> {
  const { ref, field, path } = adviser;
  const { name, property, flag, instead } = field === "datastoreCluster" ? STORAGE_DRS : DRS;
  const query = { action: `read the settings of ${path}`, from: [ref], paths: { [ref.type]: [property] } };
  const [settings] = await retrieve(session, { ...query, skipForbidden: true }, signal);
  if (!settings || settings.get(property)?.at(flag)?.text === "true") return;
  throw invalidField(["providerSpec", field], `${name} is off in ${path}; turn it on, or set ${instead}`);
}
