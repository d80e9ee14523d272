/** Where a clone goes. */
import type { Connection } from "./api/connection.js";
import type { Call } from "./api/session.js";
import type { Fields, Ref } from "./api/xml.js";
import type { Chosen } from "./destination.js";
import { adviserOf, refuseDrsOff } from "./drs.js";
import { placementError, VimError } from "./errors.js";
import type { Plan } from "./plan.js";

export interface Location {
  datastore: Ref | undefined;
  host: Ref | undefined;
}

/**
 * Asks Storage DRS or DRS for a location, if the class leaves the choice to them. Asking changes nothing in vCenter.
 */
export async function recommendLocation(
  connection: Connection,
  plan: Plan,
  clone: { name: string; specAt(location: Location): Fields },
  signal: AbortSignal,
): Promise<Location> {
  const { compute, storage, template, folder } = plan;
  const host = compute.field === "hostSystem" ? compute.ref : undefined;
  const datastore = storage.field === "datastore" ? storage.ref : undefined;
  const adviser = adviserOf(plan);
  if (!adviser) return { host, datastore };
  const cloneSpec = clone.specAt({ datastore, host });

  if (adviser === storage) {
    const storageSpec = {
      type: "clone",
      vm: template.ref,
      podSelectionSpec: { storagePod: storage.ref },
      cloneSpec,
      cloneName: clone.name,
      folder: folder.ref,
      // Otherwise Storage DRS may count on space that only moving other VMs would free. DRS does not do that by
      // default.
      disallowPrerequisiteMoves: true,
    };
    const call = { on: "storageResourceManager", method: "RecommendDatastores", args: { storageSpec } } as const;
    return { host, datastore: await recommend(connection, call, adviser, "destination", signal) };
  }
  const relocateSpec = cloneSpec.location;
  const args = {
    placementSpec: { vm: template.ref, relocateSpec, placementType: "clone", cloneSpec, cloneName: clone.name },
  };
  const call = { on: compute.ref, method: "PlaceVm", args };
  return { datastore, host: await recommend(connection, call, adviser, "relocateSpec.host", signal) };
}

async function recommend(
  connection: Connection,
  call: Omit<Call, "action">,
  adviser: Chosen,
  path: string,
  signal: AbortSignal,
): Promise<Ref> {
  const action = `place the VM in ${adviser.path}`;
  // Neither an error nor an empty result says that DRS is off, so both cases check that separately.
  const [result] = await connection.session
    .call({ ...call, action, repeatable: true }, signal)
    .catch(async (caught) => {
      if (VimError.isFinal(caught)) await refuseDrsOff(connection, adviser, signal);
      throw caught;
    });
  const actions = result?.at("recommendations")?.all("action") ?? [];
  const [choice] = actions.flatMap((one) => one.at(path)?.ref ?? []);
  if (choice) return choice;
  await refuseDrsOff(connection, adviser, signal);
  throw placementError(
    action,
    adviser.field === "datastoreCluster" ? "NoCompatibleDatastore" : "NoCompatibleHost",
    result,
  );
}
