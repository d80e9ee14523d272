/** Finds all that exists of one Machine, and which of it a server uses. */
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
  /** When the first request for it was sent. */
  takenAt: number;
  /** The Machine's own, oldest first. */
  servers: Server[];
  /** The Machine's own that no server uses. A port can still name a server that is gone. */
  ports: Port[];
  volumes: Volume[];
  /** The Machine's own ports and volumes that something uses. */
  used: (Part & { serverIDs: string[] })[];
}

export interface Kinds {
  ports: boolean;
  volumes: boolean;
}

/** What the driver makes for the class, ahead of a server. */
export function kindsOf(spec: Basics | Spec): Kinds {
  return { ports: subnetsOf(spec).length > 0, volumes: rootDiskOf(spec) === "by-driver" };
}

/**
 * Nova's list silently omits the servers of a cell that is down, and soft-deleted ones. So a port or volume counts as
 * unused only when Nova answers 404 for each server that it names, and such a server joins the survey if it is ours.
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
    // Whose a bare port is shows only by what it is bound to, so one that is bound is never free to take.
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
