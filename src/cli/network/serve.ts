import { createDriver } from "../../driver/driver.js";
import { droppedLogLines } from "../../driver/metrics.js";
import { periodMs } from "../../driver/period.js";
import { SECOND, systemClock } from "../../support/clock.js";
import { formatDuration } from "../../support/duration.js";
import { refuseToLend } from "../credentials/variables.js";
import type { PeriodOptions, TlsFiles } from "../options.js";
import { createLog, logWritten } from "../output/log.js";
import { ownPeriod } from "../period.js";
import { providers } from "../registry.js";
import { parseAddress } from "./address.js";
import { listen } from "./listen.js";
import { serveMetrics } from "./metrics-page.js";
import { readMutualTls } from "./tls.js";

/** How long shutdown waits for logouts. The process must end within 3 s, even if a cloud does not answer. */
const CLOSE_MS = 1.5 * SECOND;
/** How long shutdown waits for the log to be written, in case nobody reads it. */
const LOG_MS = SECOND;

export interface ServeOptions extends TlsFiles, PeriodOptions {
  listen: string;
  metricsListen?: string;
  logLevel: string;
}

/** Runs the driver until a signal arrives or its inherited socket closes, then ends the process. */
export async function serve(options: ServeOptions): Promise<never> {
  const address = parseAddress("--listen", options.listen, ["unix", "tcp", "fd"]);
  const metricsAddress =
    options.metricsListen === undefined ? undefined : parseAddress("--metrics-listen", options.metricsListen, ["tcp"]);
  const period = periodMs(ownPeriod(options).value);
  const tls = await readMutualTls(address, options);
  const signalled = new Promise<string>((resolve) => process.on("SIGTERM", resolve).on("SIGINT", resolve));

  const log = createLog(options.logLevel, () => droppedLogLines.inc());
  const isOpenToAll = address.kind === "tcp" && !tls;
  const driver = createDriver({ providers, log, periodMs: period, ...(isOpenToAll && { onVariables: refuseToLend }) });
  const metrics = metricsAddress && (await serveMetrics(driver, metricsAddress));
  const listener = await listen(driver, address, tls);
  log.info({ address: listener.address, metrics, period: formatDuration(period) }, "listening");

  const reason = await Promise.race([signalled, listener.abandoned.then(() => "the inherited socket closed")]);
  log.info({ reason }, "stopping");
  await Promise.race([driver.close(), systemClock.sleep(CLOSE_MS)]);
  await listener.close();
  await Promise.race([logWritten(), systemClock.sleep(LOG_MS)]);
  process.exit(0);
}
