import type { Part } from "../../kit/index.js";
import type { MachineContext } from "./context.js";
import { portPart, volumePart } from "./parts.js";
import type { Survey } from "./survey.js";

export type CreateContext = MachineContext & { kept: Kept };

/** A Machine's ports and volumes, as a create has last seen them. Its error names them with no further request. */
export class Kept {
  readonly #parts = new Map<string, Part>();
  /** A server that exists, or may yet appear, can take any of them at any moment. */
  mayHaveServer = false;

  /** Starts again from what a survey has found. */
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
