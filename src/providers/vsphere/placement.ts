/** Where a clone goes. */
import type { Connection } from "./api/connection.js";
import type { Call } from "./api/session.js";
import type { Fields, Ref } from "./api/xml.js";
import type { Chosen } from "./destination.js";
import { placementError } from "./errors.js";
import type { Plan } from "./plan.js";

export interface Location {
  datastore: Ref | undefined;
  host: Ref | undefined;
}

/** Asks Storage DRS or DRS, where the class leaves them the choice. Neither changes anything. */
export async function recommendLocation(
  connection: Connection,
  { compute, storage, template, folder }: Plan,
  clone: { name: string; specAt(location: Location): Fields },
  signal: AbortSignal,
): Promise<Location> {
  const host = compute.field === "hostSystem" ? compute.ref : undefined;
  const datastore = storage.field === "datastore" ? storage.ref : undefined;
  const cloneSpec = clone.specAt({ datastore, host });

  if (!datastore) {
    const storagePod = storage.ref;
    const podSelectionSpec = { initialVmConfig: { storagePod }, storagePod };
    const args = {
      storageSpec: {
        type: "clone",
        vm: template.ref,
        podSelectionSpec,
        cloneSpec,
        cloneName: clone.name,
        folder: folder.ref,
      },
    };
    const call = { on: "storageResourceManager", method: "RecommendDatastores", args } as const;
    return { host, datastore: await recommend(connection, call, storage, "destination", signal) };
  }
  if (compute.field !== "computeCluster") return { host, datastore };
  const relocateSpec = cloneSpec.location;
  const args = {
    placementSpec: { vm: template.ref, relocateSpec, placementType: "clone", cloneSpec, cloneName: clone.name },
  };
  const call = { on: compute.ref, method: "PlaceVm", args };
  return { datastore, host: await recommend(connection, call, compute, "relocateSpec.host", signal) };
}

async function recommend(
  { session }: Connection,
  call: Omit<Call, "action">,
  within: Chosen,
  path: string,
  signal: AbortSignal,
): Promise<Ref> {
  const action = `place the VM in ${within.path}`;
  const [result] = await session.call({ ...call, action, repeatable: true }, signal);
  const actions = result?.at("recommendations")?.all("action") ?? [];
  const [choice] = actions.flatMap((one) => one.at(path)?.ref ?? []);
  if (choice) return choice;
  throw placementError(
    action,
    within.field === "datastoreCluster" ? "NoCompatibleDatastore" : "NoCompatibleHost",
    result,
  );
}
