import { invalidField } from "../kit/faults.js";
import type { Provider, ProviderEntry, ProviderModule } from "../kit/module.js";
import type { ClassInput, Runtime } from "../kit/provider.js";
import type { Environment } from "../support/http/proxy.js";
import { didYouMean } from "../support/nearest.js";

export interface LoadedProvider {
  /** The provider's name in lower case. */
  id: string;
  module: ProviderModule;
  calls: Provider;
}

/** The entry that `MachineClass.provider` names, or InvalidArgument. */
export function findEntry(entries: readonly ProviderEntry[], name: string): ProviderEntry {
  const entry = entries.find((candidate) => candidate.name === name);
  if (entry) return entry;
  const names = entries.map((candidate) => candidate.name);
  throw invalidField(["provider"], `must be one of ${names.join(", ")}${didYouMean(name, names)}`);
}

/** Loads each provider when a class first names it. */
export class Providers {
  readonly #entries: readonly ProviderEntry[];
  readonly #runtimeFor: (id: string) => Runtime;
  readonly #loaded = new Map<ProviderEntry, Promise<LoadedProvider>>();

  constructor(entries: readonly ProviderEntry[], runtimeFor: (id: string) => Runtime) {
    this.#entries = entries;
    this.#runtimeFor = runtimeFor;
  }

  get(name: string): Promise<LoadedProvider> {
    const entry = findEntry(this.#entries, name);
    const id = entry.name.toLowerCase();
    const loaded =
      this.#loaded.get(entry) ??
      entry.load().then((module) => ({ id, module, calls: module.createProvider(this.#runtimeFor(id)) }));
    this.#loaded.set(entry, loaded);
    return loaded;
  }

  /** The IDs of the providers that a class has named. */
  inUse(): string[] {
    return [...this.#loaded.keys()].map(({ name }) => name.toLowerCase());
  }

  volumeID(pvSpec: Record<string, unknown>): string | undefined {
    return this.#entries.map((entry) => entry.volumeID?.(pvSpec, this.#loaded.has(entry))).find(Boolean);
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#loaded.values()].map(async (loaded) => (await loaded).calls.close()));
  }
}

/** Stands for the provider, and for which of its clouds the class is in. */
export function cloudKey({ id, module }: LoadedProvider, input: ClassInput, env: Environment): string {
  return `${id} ${module.cloudOf(input, env)}`;
}
