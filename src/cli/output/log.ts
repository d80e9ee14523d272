import { type Logger, pino, stdTimeFunctions } from "pino";
import { MIB } from "../../support/units.js";

/** Enough for some thousands of lines, so that a reader which is merely slow loses none. */
const MAX_BACKLOG = MIB;

/**
 * Writes JSON lines to standard error. If the pipe is full, lines wait in memory and keep the process from exiting by
 * itself. With `onDrop`, lines beyond MAX_BACKLOG are dropped instead.
 *
 * It uses Node's own stream, which never blocks on a pipe. pino's `destination` does, at the latest when the process
 * exits.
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

/** Resolves when all lines logged so far have left the process. */
export function logWritten(): Promise<unknown> {
  return new Promise((resolve) => process.stderr.write("", resolve));
}
