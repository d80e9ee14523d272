import { destination, type Logger, pino, stdTimeFunctions } from "pino";

/** JSON lines on standard error, written at once, so that none is lost when the process ends. */
export function createLog(level: string): Logger {
  return pino(
    { level, base: null, timestamp: stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } },
    destination({ fd: 2, sync: true }),
  );
}
