import * as z from "zod";
import type { Runtime } from "../../../kit/index.js";
import { path } from "../../../support/http/client.js";
import type { Pace } from "../../../support/poll.js";
import { SharedPolls } from "../../shared/shared-polls.js";
import { ignoreGone } from "../errors.js";
import { CLASS_LABEL } from "../ownership.js";
import type { Credentials } from "../secret.js";
import { LABEL_VALUE } from "../spec.js";
import type { Attachment, Nic, Server, Volume } from "./answers.js";
import * as answers from "./answers.js";
import { type ApiRequest, Session } from "./session.js";

/** One list answers for the whole class, however many wait. */
const WATCH_LIMIT = 1000;

/** The IaaS API of one project and region. */
export class Connection {
  readonly projectID: string;
  readonly pace: Record<"build" | "removal" | "volumeRemoval", Pace> = { build: {}, removal: {}, volumeRemoval: {} };
  readonly #session: Session;
  readonly #base: string;
  /** By the class's name. */
  readonly #polls: SharedPolls<Server>;

  constructor(runtime: Runtime, { projectID, key, region }: Credentials & { region: string }) {
    this.projectID = projectID;
    this.#session = new Session(runtime, key);
    this.#base = path`/v2/projects/${projectID}/regions/${region}`;
    this.#polls = new SharedPolls(runtime, WATCH_LIMIT, async (className, _, signal) =>
      (await this.listServers(CLASS_LABEL, className, signal)).map((server) => [server.id, server]),
    );
  }

  /** Reads what lies at `subpath` of the project. `what` completes "could not read …". */
  read<T>(what: string, subpath: string, answer: z.ZodType<T>, signal: AbortSignal): Promise<T> {
    return this.readGlobal(what, this.#base + subpath, answer, signal);
  }

  readGlobal<T>(what: string, path: string, answer: z.ZodType<T>, signal: AbortSignal): Promise<T> {
    return this.#session.request({ action: `read ${what}`, method: "GET", path, answer }, signal);
  }

  listServers(label: string, value: string, signal: AbortSignal): Promise<Server[]> {
    return this.#list("servers", answers.servers, [label, value], signal);
  }

  listVolumes(label: string, value: string, signal: AbortSignal): Promise<Volume[]> {
    return this.#list("volumes", answers.volumes, [label, value], signal);
  }

  /** Whoever owns them. */
  async allVolumes(signal: AbortSignal): Promise<Volume[]> {
    return (await this.read("the volumes", "/volumes", answers.volumes, signal)).filter(exists);
  }

  /** Whoever owns them. A network that is gone has none. */
  async nicsIn(networkID: string, signal: AbortSignal): Promise<Nic[]> {
    const what = `the NICs of network ${networkID}`;
    return (await this.read(what, path`/networks/${networkID}/nics`, answers.nics, signal).catch(ignoreGone)) ?? [];
  }

  /** Undefined only on the API's own word. */
  async getServer(id: string, signal: AbortSignal): Promise<Server | undefined> {
    const server = await this.read(`server ${id}`, path`/servers/${id}`, answers.server, signal).catch(ignoreGone);
    return server?.status === "DELETED" ? undefined : server;
  }

  /** Like `getServer`. Concurrent looks within a class share a list. */
  async watchServer(className: string, id: string, signal: AbortSignal): Promise<Server | undefined> {
    return (await this.#polls.read(className, id, signal)) ?? this.getServer(id, signal);
  }

  createServer(json: { name: string }, signal: AbortSignal): Promise<Server> {
    const action = `create server ${json.name}`;
    return this.#send({ action, method: "POST", path: "/servers", json, answer: answers.server }, signal);
  }

  /** IDs are never reused, so a second delete can do no harm. False if the API knows no such ID. */
  async delete(kind: "server" | "volume", id: string, signal: AbortSignal): Promise<boolean> {
    const request = { action: `delete ${kind} ${id}`, path: path`/${`${kind}s`}/${id}`, answer: z.unknown() };
    return (await this.#send({ ...request, method: "DELETE" }, signal).then(() => true, ignoreGone)) ?? false;
  }

  /** Empty if the server has just gone. */
  async listNics(serverID: string, signal: AbortSignal): Promise<Nic[]> {
    const what = `the NICs of server ${serverID}`;
    return (await this.read(what, path`/servers/${serverID}/nics`, answers.nics, signal).catch(ignoreGone)) ?? [];
  }

  setAllowedAddresses({ id, networkId }: Nic, allowedAddresses: string[], signal: AbortSignal): Promise<Nic> {
    const request = { action: `allow pod traffic on NIC ${id}`, path: path`/networks/${networkId}/nics/${id}` };
    return this.#send({ ...request, method: "PATCH", json: { allowedAddresses }, answer: answers.nic }, signal);
  }

  /** Empty if the server has just gone. */
  async listAttachments(id: string, signal: AbortSignal): Promise<Attachment[]> {
    const subpath = path`/servers/${id}/volume-attachments`;
    return (
      (await this.read(`the volumes of server ${id}`, subpath, answers.attachments, signal).catch(ignoreGone)) ?? []
    );
  }

  /** Makes an attached volume outlive the server. */
  async keepVolume(serverID: string, volumeID: string, signal: AbortSignal): Promise<void> {
    const action = `keep volume ${volumeID} from being deleted with server ${serverID}`;
    const request = {
      action,
      path: path`/servers/${serverID}/volume-attachments/${volumeID}`,
      answer: answers.attachment,
    };
    await this.#send({ ...request, method: "PATCH", json: { deleteOnTermination: false } }, signal);
  }

  async getVolume(id: string, signal: AbortSignal): Promise<Volume | undefined> {
    const volume = await this.read(`volume ${id}`, path`/volumes/${id}`, answers.volume, signal).catch(ignoreGone);
    return volume?.status === "DELETED" ? undefined : volume;
  }

  /** The labels are merged into the volume's, and null removes one. Undefined if the API knows no such ID. */
  updateVolume(
    id: string,
    json: Partial<Pick<Volume, "name" | "labels">>,
    signal: AbortSignal,
  ): Promise<Volume | undefined> {
    const request = { action: `label volume ${id}`, path: path`/volumes/${id}`, json, answer: answers.volume };
    return this.#send({ ...request, method: "PATCH" }, signal).catch(ignoreGone);
  }

  close(): void {
    this.#session.close();
  }

  /** Nothing carries a value that is not a label's, and a comma in one would change the selector. */
  async #list<T extends { status: string }>(
    kind: "servers" | "volumes",
    answer: z.ZodType<T[]>,
    [label, value]: [string, string],
    signal: AbortSignal,
  ): Promise<T[]> {
    if (!LABEL_VALUE.test(value)) return [];
    const request = { action: `list the ${kind}`, path: `/${kind}`, query: { label_selector: `${label}=${value}` } };
    const all = await this.#send({ ...request, method: "GET", answer }, signal);
    return all.filter(exists);
  }

  #send<T>(request: ApiRequest<T>, signal: AbortSignal): Promise<T> {
    return this.#session.request({ ...request, path: this.#base + request.path }, signal);
  }
}

function exists({ status }: { status: string }): boolean {
  return status !== "DELETED";
}
