import type { AnyProviderDefinition, ProviderIdentity } from "./definition.js";
import type { ProviderEntry, ProviderModule } from "./module.js";

/** An entry that imports its definition on first use, so that a sidecar holds only the providers that it serves. */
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
