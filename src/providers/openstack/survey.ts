/** Finds all resources of one Machine, and which of them are in use. */
import type { Part } from "../../kit/index.js";
import { allDone } from "../../support/signals.js";
import type { Volume } from "./api/cinder.js";
import type { Port } from "./api/neutron.js";
import type { Server } from "./api/nova.js";
import type { MachineContext } from "./context.js";
import { KnownServers } from "./known-servers.js";
import { isBare, ownsPort, ownsVolume } from "./ownership.js";
import { portPart, volumePart } from "./parts.js";
import { ownServers } from "./servers.js";
import { type Basics, rootDiskOf, type Spec, subnetsOf } from "./spec.js";

export interface Survey {
  /** When the survey's first request was sent. */
  takenAt: number;
  /** The Machine's servers, oldest first. */
  servers: Server[];
  /** The Machine's ports and volumes that no server uses. Such a port can still refer to a deleted server. */
  ports: Port[];
  volumes: Volume[];
  /** The Machine's ports and volumes that are in use. */
  used: (Part & { serverIDs: string[] })[];
}

export interface Kinds {
  ports: boolean;
  volumes: boolean;
}

/** Tells which resources the driver creates for the class before it creates the server. */
export function kindsOf(spec: Basics | Spec): Kinds {
  return { ports: subnetsOf(spec).length > 0, volumes: rootDiskOf(spec) === "by-driver" };
}

/**
 * Nova's list silently omits soft-deleted servers, and those of a cell that is down. So a port or volume counts as
 * unused only if Nova answers 404 for each server that it refers to. A server that is found in this way is added to the
 * survey if it is ours.
 */
export async function takeSurvey(
  context: MachineContext,
  kinds: Kinds = { ports: true, volumes: true },
  listVolumes = (): Promise<Volume[]> => context.connection.cinder.volumesNamed(context.machine.name, context.signal),
): Promise<Survey> {
  const { connection, basics, signal } = context;
  const { name } = context.machine;
  const takenAt = context.clock.now();
  const [listed, ports, volumes] = await allDone([
    ownServers(context),
    kinds.ports ? connection.neutron.portsNamed(name, signal) : [],
    kinds.volumes ? listVolumes() : [],
  ]);
  const known = new KnownServers(context, listed);
  const survey: Survey = { takenAt, servers: [], ports: [], volumes: [], used: [] };

  for (const port of ports) {
    const bare = isBare(port) && port.network_id === context.basics.networkID;
    if (!bare && !ownsPort(basics, port)) continue;
    // A port without ownership marks could be anybody's. If it refers to a device, even a deleted one, leave it alone.
    if (!((await known.usePort(port)) || (bare && port.device_id))) survey.ports.push(port);
    else if (!bare) survey.used.push({ ...portPart(context, port), serverIDs: [port.device_id] });
  }
  for (const volume of volumes.filter((one) => ownsVolume(basics, one))) {
    const serverIDs = volume.attachments.map(({ server_id }) => server_id ?? "");
    if (await known.useVolume(volume)) survey.used.push({ ...volumePart(context, volume), serverIDs });
    else survey.volumes.push(volume);
  }
  survey.servers = (await known.owned()).filter((server) => server.name === name);
  return survey;
}
