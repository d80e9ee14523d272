import { formatDuration } from "../../support/duration.js";
import { printable } from "./print.js";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;
const ERASE_LINE = "\r\x1b[K";

export interface Terminal {
  isTTY?: boolean;
  columns?: number;
  write(text: string): unknown;
}

/** One line that shows the latest step of the running calls. It writes nothing unless it has a terminal. */
export class Progress {
  readonly #terminal: Terminal | undefined;
  /** By machine name; the latest step is last. */
  readonly #steps = new Map<string, string>();
  readonly #began = Date.now();
  #timer: NodeJS.Timeout | undefined;

  constructor(terminal: Terminal | undefined) {
    this.#terminal = terminal?.isTTY ? terminal : undefined;
  }

  update(name: string, step: string): void {
    if (!this.#terminal) return;
    this.#steps.delete(name);
    this.#steps.set(name, step);
    this.#timer ??= setInterval(() => this.#draw(), FRAME_MS).unref();
    this.#draw();
  }

  /** Erases the line, so that the call's result can be printed. The next frame shows the calls that remain. */
  finish(name: string): void {
    if (!this.#steps.delete(name)) return;
    this.#terminal?.write(ERASE_LINE);
    if (this.#steps.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #draw(): void {
    const [name, step] = [...this.#steps].at(-1) ?? [];
    const elapsed = Date.now() - this.#began;
    const frame = FRAMES[Math.floor(elapsed / FRAME_MS) % FRAMES.length];
    const time = formatDuration(Math.max(elapsed, 1000));
    const others = this.#steps.size > 1 ? ` (and ${this.#steps.size - 1} more)` : "";
    const line = printable(`${frame} ${time} ${name}${others}: ${step}`);
    // A line that wraps could not be erased.
    this.#terminal?.write(ERASE_LINE + line.slice(0, (this.#terminal.columns || 80) - 1));
  }
}
