import type { AnyProviderDefinition, ProviderIdentity } from "./definition.js";
import type { ProviderEntry, ProviderModule } from "./module.js";

/** Makes a registry entry that imports its provider on first use, so that a sidecar loads only those that it needs. */
export function lazyEntry(
  identity: ProviderIdentity,
  load: () => Promise<{ default: AnyProviderDefinition }>,
): ProviderEntry {
  let module: Promise<ProviderModule> | undefined;
  return {
    ...identity,
    load(): Promise<ProviderModule> {
      module ??= load().then(async (loaded) => (await import("./assemble.js")).assemble(loaded.default));
      return module;
    },
  };
}
