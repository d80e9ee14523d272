import { z } from "zod";
import { path } from "../../../support/http/client.js";
import { StackitError } from "../errors.js";
import type { Attachment, Nic, Server, Volume } from "./answers.js";
import * as answers from "./answers.js";
import type { Session } from "./session.js";

/** The IaaS API of one project and region, for one caller. */
export class Iaas {
  readonly projectID: string;
  readonly #session: Session;
  readonly #base: string;
  readonly #signal: AbortSignal;

  constructor(session: Session, projectID: string, region: string, signal: AbortSignal) {
    this.projectID = projectID;
    this.#session = session;
    this.#base = path`/v2/projects/${projectID}/regions/${region}`;
    this.#signal = signal;
  }

  /** Reads what lies at `subpath` of the project. `what` completes "could not read …". */
  read<T>(what: string, subpath: string, answer: z.ZodType<T>): Promise<T> {
    return this.readGlobal(what, this.#base + subpath, answer);
  }

  readGlobal<T>(what: string, path: string, answer: z.ZodType<T>): Promise<T> {
    return this.#session.request({ action: `read ${what}`, method: "GET", path, answer }, this.#signal);
  }

  async listServers(label: string, value: string): Promise<Server[]> {
    const request = { path: `${this.#base}/servers`, query: { label_selector: `${label}=${value}` } };
    const action = "list the servers";
    const all = await this.#session.request(
      { action, method: "GET", ...request, answer: answers.servers },
      this.#signal,
    );
    return all.filter(({ status }) => status !== "DELETED");
  }

  /** Undefined only on the API's own word. */
  async getServer(id: string): Promise<Server | undefined> {
    const server = await orAbsent(this.read(`server ${id}`, path`/servers/${id}`, answers.server));
    return server?.status === "DELETED" ? undefined : server;
  }

  createServer(json: { name: string }): Promise<Server> {
    const request = { action: `create server ${json.name}`, path: `${this.#base}/servers`, json };
    return this.#session.request({ method: "POST", ...request, answer: answers.server }, this.#signal);
  }

  deleteServer(id: string): Promise<void> {
    return this.#delete(`server ${id}`, path`/servers/${id}`);
  }

  /** Empty if the server has just gone. */
  async listNics(serverID: string): Promise<Nic[]> {
    const what = `the NICs of server ${serverID}`;
    return (await orAbsent(this.read(what, path`/servers/${serverID}/nics`, answers.nics))) ?? [];
  }

  setAllowedAddresses({ id, networkId }: Nic, allowedAddresses: string[]): Promise<Nic> {
    return this.#session.request(
      {
        action: `allow pod traffic on NIC ${id}`,
        method: "PATCH",
        path: this.#base + path`/networks/${networkId}/nics/${id}`,
        json: { allowedAddresses },
        repeatable: true,
        answer: answers.nic,
      },
      this.#signal,
    );
  }

  /** Empty if the server has just gone. */
  async listAttachments(serverID: string): Promise<Attachment[]> {
    const subpath = path`/servers/${serverID}/volume-attachments`;
    return (await orAbsent(this.read(`the volumes of server ${serverID}`, subpath, answers.attachments))) ?? [];
  }

  /** Makes an attached volume outlive the server. */
  async keepVolume(serverID: string, volumeID: string): Promise<void> {
    const request = {
      action: `keep volume ${volumeID} from being deleted with server ${serverID}`,
      path: this.#base + path`/servers/${serverID}/volume-attachments/${volumeID}`,
      json: { deleteOnTermination: false },
      repeatable: true,
      answer: answers.attachment,
    };
    await this.#session.request({ method: "PATCH", ...request }, this.#signal);
  }

  async getVolume(id: string): Promise<Volume | undefined> {
    const volume = await orAbsent(this.read(`volume ${id}`, path`/volumes/${id}`, answers.volume));
    return volume?.status === "DELETED" ? undefined : volume;
  }

  deleteVolume(id: string): Promise<void> {
    return this.#delete(`volume ${id}`, path`/volumes/${id}`);
  }

  /** IDs are never reused, so a second delete can do no harm. */
  async #delete(what: string, subpath: string): Promise<void> {
    const request = { action: `delete ${what}`, path: this.#base + subpath, repeatable: true, answer: z.unknown() };
    await orAbsent(this.#session.request({ method: "DELETE", ...request }, this.#signal));
  }
}

async function orAbsent<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof StackitError && error.absent) return undefined;
    throw error;
  }
}
