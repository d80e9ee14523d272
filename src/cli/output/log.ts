import { type Logger, pino, stdTimeFunctions } from "pino";
import { MIB } from "../../support/units.js";

/** Some thousands of lines, for a reader that is only slow. */
const MAX_BACKLOG = MIB;

/**
 * JSON lines on standard error. What a full pipe does not take waits in memory, and keeps the process from ending by
 * itself. With `onDrop`, a line past that backlog is dropped instead.
 *
 * Node's own stream never blocks on a pipe. pino's `destination` does, at the latest when the process exits.
 */
export function createLog(level: string, onDrop?: () => void): Logger {
  return pino(
    { level, base: null, timestamp: stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } },
    {
      write(line: string): void {
        if (onDrop && process.stderr.writableLength > MAX_BACKLOG) onDrop();
        else process.stderr.write(line, (error) => error && onDrop?.());
      },
    },
  );
}

/** Settles when every line so far has left the process. */
export function logWritten(): Promise<unknown> {
  return new Promise((resolve) => process.stderr.write("", resolve));
}
