/** Reads and sets custom attributes. A VM stores them under numeric keys, and vCenter maps those keys to names. */
import { DriverError, type Runtime, writeOnce } from "../../../kit/index.js";
import { type Cache, createCache } from "../../../support/cache.js";
import { MINUTE } from "../../../support/clock.js";
import { VimError } from "../errors.js";
import { retrieveOne } from "./properties.js";
import type { Session } from "./session.js";
import type { Ref } from "./xml.js";

/** How long the names are cached. A new attribute refreshes the cache at once, so this delays only a renaming. */
const LIFETIME_MS = 5 * MINUTE;

/** Maps each attribute's numeric key to its name. */
type Names = ReadonlyMap<string, string>;

export class Attributes {
  readonly #session: Session;
  readonly #runtime: Runtime;
  readonly #names: Cache<Names>;
  readonly #defined: Cache<string>;

  constructor(runtime: Runtime, session: Session) {
    this.#session = session;
    this.#runtime = runtime;
    this.#names = createCache(runtime.clock, LIFETIME_MS);
    this.#defined = createCache(runtime.clock, LIFETIME_MS);
  }

  /** Returns the attributes' names. It refreshes the cache if one of `keys` is not in it. */
  async names(keys: readonly string[], signal: AbortSignal): Promise<Names> {
    if (keys.length === 0) return new Map();
    const known = await this.#all(signal);
    if (keys.every((key) => known.has(key))) return known;
    this.#names.drop("", known);
    return this.#all(signal);
  }

  async isDefined(name: string, signal: AbortSignal): Promise<boolean> {
    return keyOf(await this.#all(signal), name) !== undefined;
  }

  async set(entity: Ref, name: string, value: string, signal: AbortSignal): Promise<void> {
    const key = await this.#defined.get(name, () => this.#define(name), signal);
    const call = { action: `set the attribute ${name}`, method: "SetField", args: { entity, key, value } };
    try {
      await this.#session.call({ ...call, on: "customFieldsManager" }, signal);
    } catch (caught) {
      // Somebody may have removed the attribute's definition, so forget what is cached.
      this.#defined.drop(name);
      this.#names.clear();
      throw caught;
    }
  }

  async #define(name: string): Promise<string> {
    const known = keyOf(await this.#all(), name);
    if (known !== undefined) return known;
    const args = { name, moType: "VirtualMachine" };
    const call = { action: `define the attribute ${name}`, method: "AddCustomFieldDef", args };
    return writeOnce(this.#runtime, {
      send: async () =>
        (await this.#session.call({ ...call, on: "customFieldsManager" }, this.#runtime.signal))[0]?.at("key")?.text ??
        "",
      find: async () => {
        this.#names.clear();
        return keyOf(await this.#all(), name);
      },
      mayBeDone: (caught) => VimError.is(caught, "DuplicateName"),
    });
  }

  #all(signal?: AbortSignal): Promise<Names> {
    return this.#names.get("", (shared) => this.#load(shared), signal);
  }

  async #load(signal: AbortSignal): Promise<Names> {
    const action = "read the custom attributes";
    const ref = await this.#session.run(signal, async ({ service }) => service("customFieldsManager"));
    const manager = await retrieveOne(this.#session, { action, ref, paths: ["field"] }, signal);
    if (!manager) throw new DriverError("Unavailable", `could not ${action}: the answer is empty`);
    const fields = manager
      .list("field")
      .filter((field) => ["", "VirtualMachine"].includes(field.at("managedObjectType")?.text ?? ""));
    return new Map(fields.map((field) => [field.at("key")?.text ?? "", field.at("name")?.text ?? ""]));
  }
}

function keyOf(names: Names, name: string): string | undefined {
  return [...names].find(([, other]) => other === name)?.[0];
}
