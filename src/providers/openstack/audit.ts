/** What `audit` tells beyond the list: upstream's unmarked ports, what Cinder would refuse, and the commands. */
import type { Audit, AuditedPart, Listing, Part } from "../../kit/index.js";
import { valueAt } from "../../support/json.js";
import { namedLikeMachine } from "../shared/machine-names.js";
import type { ClassContext } from "./context.js";
import { clusterNames, isBare } from "./ownership.js";
import { portPart } from "./parts.js";

const UNMARKED = "it has no marks, and only its name, network and security group suggest that upstream made it";
const DELETABLE = /^(available|error(_restoring|_extending|_managing)?)$/;

export async function audit(context: ClassContext, listing: Listing): Promise<Audit> {
  const { connection, basics, signal } = context;
  const volumes = listing.parts.filter(({ kind }) => kind === "volume");
  const [bare, withSnapshots] = await Promise.all([
    barePorts(context, listing),
    volumes.length > 0 ? connection.cinder.volumesWithSnapshots(signal) : new Set<string>(),
  ]);
  const openstack = (...words: string[]): string[] => ["openstack", `--os-region-name=${basics.region}`, ...words];
  const withCommands = (part: Part): AuditedPart => ({
    ...part,
    inspect: [openstack(part.kind, "show", part.id)],
    remove: part.stays ? openstack(part.kind, "delete", part.id) : undefined,
  });

  function audited(volume: Part): AuditedPart {
    const { id, state = "", stays } = volume;
    const { inspect = [], remove } = withCommands(volume);
    if (state === "error_deleting") {
      const undeletable = "Cinder has failed to delete it, and only an administrator can try again";
      return { ...volume, undeletable, inspect, remove: openstack("volume", "delete", "--force", id) };
    }
    if (withSnapshots.has(id)) {
      return {
        ...volume,
        undeletable: "it has snapshots, which must go first",
        inspect: [...inspect, openstack("volume", "snapshot", "list", "--volume", id)],
        remove: DELETABLE.test(state) ? openstack("volume", "delete", id) : undefined,
      };
    }
    if (!stays || DELETABLE.test(state)) return { ...volume, inspect, remove };
    return { ...volume, inspect, stays: `${stays}, and Cinder deletes no volume that is ${state}` };
  }

  const others = [...listing.parts.filter(({ kind }) => kind !== "volume"), ...bare];
  return { parts: [...others.map(withCommands), ...volumes.map(audited)] };
}

/** A network can be shared with other clusters and with people, whose unbound ports have no marks either. */
async function barePorts(context: ClassContext, listing: Listing): Promise<Part[]> {
  const { connection, basics, signal } = context;
  if (!basics.networkID) return [];
  const isNamedLikeMachine = namedLikeMachine(context, listing, clusterNames(basics));
  const ports = (await connection.neutron.ports({ network_id: basics.networkID }, signal)).filter(
    (port) =>
      port.network_id === basics.networkID &&
      isBare(port) &&
      !port.device_id &&
      !port.device_owner &&
      isNamedLikeMachine(port.name),
  );
  if (ports.length === 0) return [];
  const wanted: unknown[] = [valueAt(context.spec, "spec", "securityGroups") ?? []].flat();
  const groups = (await connection.neutron.securityGroups(undefined, signal)).filter(({ id, name }) =>
    [name, id].some((one) => wanted.includes(one)),
  );
  return ports
    .filter((port) => wanted.length === 0 || groups.some(({ id }) => port.security_groups.includes(id)))
    .map((port) => ({ ...portPart(context, port), stays: UNMARKED }));
}
