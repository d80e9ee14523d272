/** Reads properties of many objects at once. */
import { DriverError, type Runtime, readPages } from "../../../kit/index.js";
import { type Batcher, createBatcher } from "../../../support/batcher.js";
import { SECOND } from "../../../support/clock.js";
import { VimError } from "../errors.js";
import type { Session } from "./session.js";
import { type Element, type Fields, Ref, typed } from "./xml.js";

/** Keeps a response under about 1 MiB. */
const PAGE_SIZE = 250;
/** How many objects one shared read fetches. With all its devices, a VM takes about 10 KiB. */
const BATCH_SIZE = 50;
const CANCEL_MS = 2 * SECOND;

export interface Query {
  /** The action, for error messages. It completes "could not …". */
  action: string;
  /** The objects to start from. Those that no longer exist are left out of the result. */
  from: readonly (Ref | "rootFolder")[];
  /** Property paths by object type. */
  paths: Record<string, readonly string[]>;
  /** The references to follow recursively from those objects, each as a type and a property. */
  follow?: readonly (readonly [string, string])[];
  /** Follows the references for one step only. */
  once?: boolean;
  /**
   * Leaves out objects that the user may not read, instead of failing. A missing object then does not prove absence.
   */
  skipForbidden?: boolean;
  /** Receives the permission error of each object that was left out, by its ID. */
  forbidden?: Map<string, VimError>;
}

export class ManagedObject {
  readonly ref: Ref;
  readonly #values: Map<string | undefined, Element | undefined>;

  constructor(ref: Ref, content: Element) {
    this.ref = ref;
    this.#values = new Map(content.all("propSet").map((one) => [one.at("name")?.text, one.at("val")]));
  }

  /** Undefined when the property is not set. */
  get(path: string): Element | undefined {
    return this.#values.get(path);
  }

  text(path: string): string {
    return this.get(path)?.text ?? "";
  }

  list(path: string): Element[] {
    return this.get(path)?.all() ?? [];
  }
}

/** Reads every page. It throws on any failure, and never returns a partial result. */
export function retrieve(session: Session, query: Query, signal: AbortSignal): Promise<ManagedObject[]> {
  return retrieveSome(session, query, async (page) => page, signal);
}

/** Like `retrieve`, but keeps only what `pick` returns for each page, to save memory. */
export function retrieveSome<T>(
  session: Session,
  query: Query,
  pick: (page: ManagedObject[]) => Promise<T[]>,
  signal: AbortSignal,
): Promise<T[]> {
  const { action, from, paths } = query;
  return session.run(signal, async ({ send, service }) => {
    async function ask(method: string, args: Fields, until = signal): Promise<Element | undefined> {
      return (await send({ action, on: "propertyCollector", method, args, repeatable: true }, until))[0];
    }

    const specSet = {
      propSet: Object.entries(paths).map(([type, pathSet]) => ({ type, pathSet })),
      objectSet: from.map((one) => ({
        obj: typeof one === "string" ? service(one) : one,
        skip: false,
        selectSet: traversals(query),
      })),
      reportMissingObjectsInResults: true,
    };
    let next: string | undefined;
    try {
      return await readPages(action, async (token) => {
        const result = await (token
          ? ask("ContinueRetrievePropertiesEx", { token }).catch((caught) => asLostPage(action, caught))
          : ask("RetrievePropertiesEx", { specSet, options: { maxObjects: PAGE_SIZE } }));
        next = result?.at("token")?.text;
        const objects = (result?.all("objects") ?? []).flatMap((content) => readObject(content, query));
        return { items: await pick(objects), next };
      });
    } finally {
      // Cancel the rest, or vCenter would keep the unread pages until the session ends.
      if (next) ask("CancelRetrievePropertiesEx", { token: next }, AbortSignal.timeout(CANCEL_MS)).catch(() => {});
    }
  });
}

/**
 * A page token works only once. If the response to it was lost, the retry is rejected, and the whole read must be
 * repeated.
 */
function asLostPage(action: string, caught: unknown): never {
  if (!VimError.is(caught, "InvalidArgument", "InvalidProperty")) throw caught;
  throw new DriverError("Unavailable", `could not ${action}: a page was lost`);
}

/** Undefined when the object no longer exists. */
export async function retrieveOne(
  session: Session,
  { action, ref, paths }: { action: string; ref: Ref; paths: readonly string[] },
  signal: AbortSignal,
): Promise<ManagedObject | undefined> {
  return (await retrieve(session, { action, from: [ref], paths: { [ref.type]: paths } }, signal))[0];
}

/** Reads one object by its ID, or undefined when it no longer exists. */
export type Reader = Batcher<ManagedObject | undefined>;

/**
 * Builds a reader whose concurrent reads share one request. An object that the user may not read fails only its own
 * read.
 */
export function createReader(
  { clock }: Runtime,
  session: Session,
  { action, type, paths }: { action: string; type: string; paths: readonly string[] },
): Reader {
  async function load(ids: string[], signal: AbortSignal): Promise<(id: string) => ManagedObject | undefined> {
    const from = ids.map((id) => new Ref(type, id));
    const forbidden = new Map<string, VimError>();
    const query = { action, from, paths: { [type]: paths }, skipForbidden: true, forbidden };
    const objects = await retrieve(session, query, signal);
    return (id) => {
      if (forbidden.has(id)) throw forbidden.get(id);
      return objects.find(({ ref }) => ref.id === id);
    };
  }
  return createBatcher({ clock, limit: BATCH_SIZE, load });
}

function traversals({ follow = [], once }: Query): Element[] {
  const names = follow.map((step) => step.join("."));
  const selectSet = once ? [] : names.map((name) => ({ name }));
  return follow.map(([type, path], index) =>
    typed("TraversalSpec", { name: names[index], type, path, skip: false, selectSet }),
  );
}

/**
 * vCenter reports errors for single properties here, under HTTP 200, and that includes an expired session. They must be
 * thrown: treating them as unset properties would make VMs look absent.
 */
function readObject(content: Element, { action, skipForbidden, forbidden }: Query): ManagedObject[] {
  const ref = content.at("obj")?.ref;
  const faults = content
    .all("missingSet")
    .map((one) => new VimError(action, one.at("fault.fault"), one.at("fault.localizedMessage")?.text));
  const harmless = skipForbidden ? ["ManagedObjectNotFound", "NoPermission"] : ["ManagedObjectNotFound"];
  const fault = faults.find((one) => !VimError.is(one, ...harmless));
  if (fault) throw fault;
  const refusal = faults.find((one) => VimError.is(one, "NoPermission"));
  if (ref && refusal) forbidden?.set(ref.id, refusal);
  return ref && faults.length === 0 ? [new ManagedObject(ref, content)] : [];
}
