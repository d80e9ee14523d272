/** What one call needs of its project, and what the calls under one key share. */
import type { ClassCall, MachineCall, ProviderContext } from "../../driver/provider.js";
import { type Batcher, createBatcher } from "../../support/batcher.js";
import { type Cache, createCache } from "../../support/cache.js";
import { type Clock, MINUTE } from "../../support/clock.js";
import type { Pace } from "../../support/poll.js";
import type { Server } from "./api/answers.js";
import { Iaas } from "./api/iaas.js";
import { Session } from "./api/session.js";
import { belongsToClass, CLASS_LABEL, MACHINE_LABEL, parseProviderID, requireOwned } from "./ownership.js";
import type { ServiceAccountKey } from "./secret.js";
import { LABEL_VALUE, type Place } from "./spec.js";

/** One list answers for the whole class, however many wait. */
const WATCH_LIMIT = 1000;
/** Classes come and go with every rollout, so their watchers must not pile up. */
const WATCHER_LIFETIME_MS = 60 * MINUTE;

/**
 * By server ID, the boot volumes of servers that are being deleted. Such a volume has no labels, so once its server is
 * gone, nothing else could tell a repeated delete about it.
 */
export type DoomedVolumes = Map<string, { machine: string; volumeID: string }>;

export interface Project {
  clock: Clock;
  iaas: Iaas;
  place: Place;
  paces: { build: Pace; removal: Pace };
  doomedVolumes: DoomedVolumes;
  /** One look at a server that is being waited for. Concurrent looks within a class share a request. */
  watch(serverID: string): Promise<Server | undefined>;
}

export class Account {
  readonly #session: Session;
  readonly #context: ProviderContext;
  readonly #paces = { build: {}, removal: {} };
  readonly #doomedVolumes: DoomedVolumes = new Map();
  readonly #watchers: Cache<Batcher<Server | undefined>>;

  constructor(context: ProviderContext, key: ServiceAccountKey | undefined) {
    this.#session = new Session(context, key);
    this.#context = context;
    this.#watchers = createCache(context.clock, WATCHER_LIFETIME_MS);
  }

  project(projectID: string, place: Place, { machineClass, signal }: ClassCall): Project {
    const iaas = new Iaas(this.#session, projectID, place.region, signal);
    const watch = async (serverID: string): Promise<Server | undefined> => {
      const watcher = await this.#watchers.get(`${projectID}/${place.region}/${machineClass.name}`, async () =>
        this.#createWatcher(projectID, place.region, machineClass.name),
      );
      // Absence from a list proves nothing: only the answer for the ID does.
      return (await watcher(serverID, signal)) ?? iaas.getServer(serverID);
    };
    return { clock: this.#context.clock, iaas, place, paces: this.#paces, doomedVolumes: this.#doomedVolumes, watch };
  }

  close(): void {
    this.#session.close();
  }

  #createWatcher(projectID: string, region: string, className: string): Batcher<Server | undefined> {
    const shared = new Iaas(this.#session, projectID, region, this.#context.signal);
    return createBatcher({
      clock: this.#context.clock,
      limit: WATCH_LIMIT,
      async load(ids: string[]): Promise<(id: string) => Server | undefined> {
        const servers = ids.length > 1 ? await listByLabel(shared, CLASS_LABEL, className) : [];
        const byID = new Map(servers.map((server) => [server.id, server]));
        return (id) => byID.get(id);
      },
    });
  }
}

/** No server carries a value that is not a label's, and a comma in one would change the selector. */
export async function listByLabel(iaas: Iaas, label: string, value: string): Promise<Server[]> {
  return LABEL_VALUE.test(value) ? iaas.listServers(label, value) : [];
}

/** The class's servers under the Machine's name, running ones first, then the oldest. Names are not unique. */
export async function serversByName({ iaas, place }: Project, call: MachineCall): Promise<Server[]> {
  const rank = ({ status, createdAt, id }: Server): string => `${status === "ACTIVE" ? 0 : 1} ${createdAt} ${id}`;
  const servers = await listByLabel(iaas, MACHINE_LABEL, call.machine.name);
  return servers
    .filter((server) => server.name === call.machine.name && belongsToClass(server, call, place))
    .sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
}

/** With a provider ID, only that server: the orphan collector passes a duplicate's ID under a live Machine's name. */
export async function serversOfMachine(project: Project, call: MachineCall): Promise<Server[]> {
  if (!call.machine.providerID) return serversByName(project, call);
  const server = await project.iaas.getServer(parseProviderID(call.machine.providerID).serverID);
  if (!server) return [];
  requireOwned(server, call, project.place);
  return [server];
}
