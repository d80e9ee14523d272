/** Cinder at microversion 3.0, unless a request says otherwise. */
import * as z from "zod";
import type { Runtime } from "../../../kit/index.js";
import { path, type Query } from "../../../support/http/client.js";
import { SharedPolls } from "../../shared/shared-polls.js";
import { ignoreGone } from "../errors.js";
import { limitsSchema, zonesSchema } from "./nova.js";
import { type Named, namedSchema, type Service } from "./service.js";

const MAX_SHARED_POLL = 100;
/** How many IDs and names are worth reading to save one request. */
const NAMES_PER_REQUEST = 50;
const ATTACHMENTS_API = "volume 3.27";
const MESSAGES_API = "volume 3.5";

const volumeSchema = z.object({
  id: z.string(),
  name: z.string().nullish(),
  status: z.string(),
  size: z.number(),
  bootable: z.string().optional(),
  created_at: z.string().nullish(),
  updated_at: z.string().nullish(),
  source_volid: z.string().nullish(),
  snapshot_id: z.string().nullish(),
  volume_type: z.string().nullish(),
  availability_zone: z.string().nullish(),
  metadata: z.record(z.string(), z.unknown()),
  volume_image_metadata: z.object({ image_id: z.string().optional() }).optional(),
  attachments: z.array(
    z.object({ attachment_id: z.string(), server_id: z.string().nullish(), device: z.string().nullish() }),
  ),
});
const attachmentSchema = z.object({ id: z.string(), volume_id: z.string(), instance: z.string().nullish() });
const snapshotSchema = z.object({ id: z.string(), volume_id: z.string() });
const messageSchema = z.object({ resource_uuid: z.string().nullish(), user_message: z.string() });

export type Volume = z.output<typeof volumeSchema>;
export type Attachment = Volume["attachments"][number];

export class Cinder {
  readonly #service: Service;
  /** By the metadata filter. */
  readonly #sharedPolls: SharedPolls<Volume>;
  readonly #sharedLists: SharedPolls<Volume[]>;
  /** True for a name that no volume of the project has. */
  readonly #unusedNames: SharedPolls<true>;
  /** The largest page that the project's volumes have not fitted. */
  #outgrownPage = 0;

  constructor(service: Service, runtime: Runtime) {
    this.#service = service;
    // No filter takes several IDs, but volumes that are awaited together are mostly the cluster's newest.
    this.#sharedPolls = new SharedPolls(runtime, MAX_SHARED_POLL, async (metadata, ids, signal) => {
      const request = { what: "list volumes", path: "/volumes/detail", query: { metadata, limit: 2 * ids.length + 4 } };
      return (await service.read(request, "volumes", z.array(volumeSchema), signal)).map((one) => [one.id, one]);
    });
    this.#sharedLists = new SharedPolls(runtime, MAX_SHARED_POLL, async (metadata, names, signal) => {
      const volumes = await this.volumes({ metadata }, signal);
      return names.map((name) => [name, volumes.filter((volume) => volume.name === name)]);
    });
    this.#unusedNames = new SharedPolls(runtime, MAX_SHARED_POLL, async (_, names, signal) => {
      const limit = NAMES_PER_REQUEST * names.length;
      if (limit <= this.#outgrownPage || !(await service.isInCatalog(signal))) return [];
      const request = { what: "list volumes", path: "/volumes", query: { limit } };
      const { items, isWhole } = await service.firstPage(request, "volumes", namedSchema, signal);
      if (!isWhole) this.#outgrownPage = limit;
      return names.filter((name) => isWhole && items.every((one) => one.name !== name)).map((name) => [name, true]);
    });
  }

  /** Of the login's project only, whatever its roles. A cloud without Cinder has no volumes, and serves every class that needs none. */
  async volumes(query: Query, signal: AbortSignal): Promise<Volume[]> {
    if (!(await this.#service.isInCatalog(signal))) return [];
    const request = { what: "list volumes", path: "/volumes/detail", query };
    return this.#service.list(request, "volumes", volumeSchema, signal);
  }

  /** Whoever owns them. */
  async volumesNamed(name: string, signal: AbortSignal): Promise<Volume[]> {
    return (await this.volumes({ name }, signal)).filter((volume) => volume.name === name);
  }

  /** Like `volumesNamed`, for a name that is likely new. In a small project, one list of names answers all who ask. */
  async volumesNamedIfAny(name: string, signal: AbortSignal): Promise<Volume[]> {
    return (await this.#unusedNames.read("", name, signal)) ? [] : this.volumesNamed(name, signal);
  }

  /** Like `volumesNamed`, in one list for all who ask at the same time, which holds all that pass the metadata filter. */
  async volumesNamedAmong(name: string, metadata: string, signal: AbortSignal): Promise<Volume[]> {
    return (await this.#sharedLists.read(metadata, name, signal)) ?? this.volumesNamed(name, signal);
  }

  /** Undefined is Cinder's word that the volume does not exist. */
  volume(id: string, signal: AbortSignal): Promise<Volume | undefined> {
    const request = { what: `read volume ${id}`, path: path`/volumes/${id}` };
    return this.#service.find(request, "volume", volumeSchema, signal);
  }

  /** Like `volume`, in one request for all who ask at the same time with the same metadata filter. */
  async newVolume(id: string, metadata: string, signal: AbortSignal): Promise<Volume | undefined> {
    return (await this.#sharedPolls.read(metadata, id, signal)) ?? this.volume(id, signal);
  }

  createVolume(volume: { name: string }, signal: AbortSignal): Promise<Named> {
    const request = { what: `create volume ${volume.name}`, path: "/volumes", json: { volume } };
    return this.#service.read({ ...request, method: "POST" }, "volume", namedSchema, signal);
  }

  /** Leaves the other keys, and the volume's `updated_at`, as they are. */
  async setMetadata(id: string, metadata: Record<string, string>, signal: AbortSignal): Promise<void> {
    const request = { what: `mark volume ${id}`, path: path`/volumes/${id}/metadata`, json: { metadata } };
    await this.#service.send({ ...request, method: "POST", repeatable: true }, signal).catch(ignoreGone);
  }

  deleteVolume(id: string, signal: AbortSignal): Promise<void> {
    return this.#service.remove({ what: `delete volume ${id}`, path: path`/volumes/${id}` }, signal);
  }

  /** A volume shows only its completed attachments. A reservation takes a request of its own. */
  async attachments({ id, status, attachments }: Volume, signal: AbortSignal): Promise<Attachment[]> {
    if (attachments.length > 0 || !["reserved", "attaching", "detaching", "in-use"].includes(status))
      return attachments;
    const what = `list the attachments of volume ${id}`;
    const request = { what, path: "/attachments", query: { volume_id: id }, microversion: ATTACHMENTS_API };
    return (await this.#service.list(request, "attachments", attachmentSchema, signal))
      .filter(({ volume_id }) => volume_id === id)
      .map((one) => ({ attachment_id: one.id, server_id: one.instance }));
  }

  deleteAttachment(id: string, signal: AbortSignal): Promise<void> {
    const request = { what: `delete attachment ${id}`, path: path`/attachments/${id}`, microversion: ATTACHMENTS_API };
    return this.#service.remove(request, signal);
  }

  /** Their IDs. */
  async volumesWithSnapshots(signal: AbortSignal): Promise<Set<string>> {
    const request = { what: "list snapshots", path: "/snapshots" };
    const snapshots = await this.#service.list(request, "snapshots", snapshotSchema, signal);
    return new Set(snapshots.map(({ volume_id }) => volume_id));
  }

  /** Why a volume is in `error`, where Cinder tells. */
  async reasonFor(id: string, signal: AbortSignal): Promise<string | undefined> {
    const query = { resource_uuid: id };
    const request = { what: "list messages", path: "/messages", query, microversion: MESSAGES_API };
    const messages = await this.#service.list(request, "messages", messageSchema, signal);
    return messages.find(({ resource_uuid }) => resource_uuid === id)?.user_message;
  }

  types(signal: AbortSignal): Promise<Named[]> {
    return this.#service.list({ what: "list volume types", path: "/types" }, "volume_types", namedSchema, signal);
  }

  zones(signal: AbortSignal): Promise<string[]> {
    const request = { what: "list volume zones", path: "/os-availability-zone" };
    return this.#service.read(request, "availabilityZoneInfo", zonesSchema, signal);
  }

  async limits(signal: AbortSignal): Promise<Record<string, number>> {
    const request = { what: "read Cinder's limits", path: "/limits" };
    return (await this.#service.read(request, "limits", limitsSchema, signal)).absolute;
  }
}
