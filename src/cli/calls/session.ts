/** What the commands that make a call share: the driver, interruption, and how a failure is reported. */
import type { DriverApi } from "../../driver/api.js";
import { createDriver, type Driver } from "../../driver/driver.js";
import { DriverError } from "../../kit/errors.js";
import { createController } from "../../support/signals.js";
import { announcer } from "../credentials/variables.js";
import type { CallOptions, ClassOptions } from "../options.js";
import { createLog } from "../output/log.js";
import { printError, printJson } from "../output/print.js";
import { Progress } from "../output/progress.js";
import { providers } from "../registry.js";
import { UsageError } from "../usage.js";

export interface Session<D = DriverApi> {
  driver: D;
  /** Aborts on Ctrl-C or SIGTERM. A second one ends the process at once. */
  signal: AbortSignal;
  progress: Progress;
}

/** Runs `work` with the driver at `--endpoint`, or else with one in this process. */
export function withSession(options: CallOptions, work: (session: Session) => Promise<void>): Promise<void> {
  return runSession(options, (progress) => openDriver(options, progress), work);
}

/** Runs `work` on a driver in this process. */
export function withOwnDriver(options: ClassOptions, work: (session: Session<Driver>) => Promise<void>): Promise<void> {
  return runSession(options, async (progress) => ownDriver(options, progress), work);
}

async function runSession<D extends DriverApi>(
  options: ClassOptions,
  open: (progress: Progress) => Promise<D>,
  work: (session: Session<D>) => Promise<void>,
): Promise<void> {
  // No progress line is shown beside log lines, which would break it up and which report the same steps.
  const animated = options.logLevel === "silent" && process.env.TERM !== "dumb";
  const progress = new Progress(animated ? process.stderr : undefined);
  const driver = await open(progress);
  const interruption = createController();
  const interrupt = (): void => interruption.abort();
  process.once("SIGINT", interrupt).once("SIGTERM", interrupt);
  try {
    await work({ driver, signal: interruption.signal, progress });
  } finally {
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
    await driver.close();
  }
}

export function reportFailure(name: string, caught: unknown, { output }: CallOptions): void {
  const { code, message } = DriverError.from(caught);
  if (output === "json") printJson({ name, code, message });
  else printError(`${name}: ${code}: ${message}`);
  process.exitCode = 1;
}

async function openDriver(options: CallOptions, progress: Progress): Promise<DriverApi> {
  const { endpoint, tlsCert, tlsKey, tlsCa } = options;
  if (endpoint !== undefined) return (await import("../network/connect.js")).connectEndpoint(endpoint, options);
  if (tlsCert || tlsKey || tlsCa) {
    throw new UsageError("the --tls flags apply to --endpoint; a cloud's certificates belong in the Secret");
  }
  return ownDriver(options, progress);
}

function ownDriver({ logLevel }: ClassOptions, progress: Progress): Driver {
  return createDriver({
    providers,
    log: createLog(logLevel),
    onProgress: (name, step) => progress.update(name, step),
    onVariables: announcer(),
  });
}
