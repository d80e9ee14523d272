/** Loads the operator's own providers. Only a flag or a variable names a module: never a MachineClass or a Secret. */
import { realpath } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import type { ProviderEntry } from "../kit/module.js";
import { entryOf } from "../kit/shape.js";
import { providers } from "./registry.js";
import { messageOf, reasonOf, UsageError } from "./usage.js";

/** Adds each module's provider to the registry. A file that is named twice loads once. */
export async function addProviderModules(paths: readonly string[]): Promise<void> {
  const loaded = new Set<string>();
  for (const path of paths) {
    const file = await step(path, "cannot be read", () => realpath(path), reasonOf);
    if (loaded.has(file)) continue;
    loaded.add(file);
    const exported = await step(path, "failed to load", async () => (await import(pathToFileURL(file).href)).default);
    const entry = await step(path, "must export a provider as its default", () => entryOf(exported, "default"));
    providers.push(await step(path, "has a name that is in use", () => unlessTaken(entry)));
  }
}

/** Commands and metrics know a provider by its name in lower case. */
function unlessTaken(entry: ProviderEntry): ProviderEntry {
  const taken = providers.find(({ name }) => name.toLowerCase() === entry.name.toLowerCase());
  if (taken) throw new Error(`there is a provider ${taken.name} already`);
  return entry;
}

/** A failure becomes one line, since that is all that the sidecar shows of a failed start. */
async function step<T>(path: string, failure: string, work: () => T | Promise<T>, explain = messageOf): Promise<T> {
  try {
    return await work();
  } catch (caught) {
    throw new UsageError(`the provider module ${path} ${failure}: ${explain(caught)}`.replace(/\s*\n\s*/g, " "));
  }
}
