import type { Part } from "../../kit/index.js";
import type { MachineContext } from "./context.js";
import { portPart, volumePart } from "./parts.js";
import type { Survey } from "./survey.js";

export type CreateContext = MachineContext & { kept: Kept };

/** Tracks a Machine's ports and volumes during a create, so that its error can list them without another request. */
export class Kept {
  readonly #parts = new Map<string, Part>();
  /** True if a server exists or may still appear. It could take any of the resources, so none counts as unused. */
  mayHaveServer = false;

  /** Replaces the tracked resources with those that a survey has found. */
  reset(context: MachineContext, { servers, ports, volumes, used }: Survey): this {
    this.#parts.clear();
    this.mayHaveServer = servers.length > 0;
    for (const port of ports) this.note(portPart(context, port));
    for (const volume of volumes) this.note(volumePart(context, volume));
    for (const { serverIDs: _, ...part } of used) this.note(part);
    return this;
  }

  note(part: Part): void {
    this.#parts.set(part.id, part);
  }

  has({ id }: { id: string }): boolean {
    return this.#parts.has(id);
  }

  drop({ id }: { id: string }): void {
    this.#parts.delete(id);
  }

  parts(): Part[] {
    return [...this.#parts.values()].map((part) => (this.mayHaveServer ? { ...part, unused: false } : part));
  }
}
