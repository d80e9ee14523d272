import { didYouMean } from "../support/nearest.js";
import type { Provider, ProviderContext, ProviderEntry, ProviderModule } from "./provider.js";
import { invalidInput } from "./validation.js";

/** A loaded provider. */
export interface Backend {
  /** The provider's name in lower case. */
  id: string;
  module: ProviderModule;
  provider: Provider;
}

/** The entry that `MachineClass.provider` names, or InvalidArgument. */
export function findEntry(entries: readonly ProviderEntry[], name: string): ProviderEntry {
  const entry = entries.find((candidate) => candidate.name === name);
  if (entry) return entry;
  const names = entries.map((candidate) => candidate.name);
  throw invalidInput([{ path: ["provider"], message: `must be one of ${names.join(", ")}${didYouMean(name, names)}` }]);
}

/** Loads each provider when a class first names it. */
export class Backends {
  readonly #entries: readonly ProviderEntry[];
  readonly #contextFor: (id: string) => ProviderContext;
  readonly #loaded = new Map<ProviderEntry, Promise<Backend>>();

  constructor(entries: readonly ProviderEntry[], contextFor: (id: string) => ProviderContext) {
    this.#entries = entries;
    this.#contextFor = contextFor;
  }

  get(name: string): Promise<Backend> {
    const entry = findEntry(this.#entries, name);
    const id = entry.name.toLowerCase();
    const backend =
      this.#loaded.get(entry) ??
      entry.load().then((module) => ({ id, module, provider: module.createProvider(this.#contextFor(id)) }));
    this.#loaded.set(entry, backend);
    return backend;
  }

  /** The IDs of the providers that a class has named. */
  inUse(): string[] {
    return [...this.#loaded.keys()].map(({ name }) => name.toLowerCase());
  }

  volumeID(pvSpec: Record<string, unknown>): string | undefined {
    return this.#entries.map((entry) => entry.volumeID(pvSpec, this.#loaded.has(entry))).find(Boolean);
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#loaded.values()].map(async (backend) => (await backend).provider.close()));
  }
}
