import type { Driver } from "../../driver/driver.js";
import { DriverError } from "../../kit/errors.js";
import type { Finding } from "../../kit/provider.js";
import { type Session, withOwnDriver } from "../calls/session.js";
import { type LoadedClass, type LoadedRequest, loadClasses } from "../manifests/load.js";
import type { ClassOptions, PeriodOptions } from "../options.js";
import { ownPeriod } from "../period.js";
import { providers } from "../registry.js";
import { sizeMismatches } from "./node-template.js";
import { type Comparisons, checkOffline } from "./offline.js";
import { hasFault, type Line, place, report, warnOf } from "./report.js";

export interface CheckOptions extends ClassOptions, PeriodOptions {
  offline?: boolean;
}

/** Checks each class in turn. Only a class that is valid offline is tested against its cloud. */
export async function checkClasses(options: CheckOptions): Promise<void> {
  const period = ownPeriod(options);
  const classes = await loadClasses(options);
  const comparisons: Comparisons = new Map();
  await withOwnDriver(options, async (session) => {
    for (const loaded of classes) {
      const lines = await checkOffline(loaded, providers, period, comparisons);
      const online = !options.offline && !hasFault(lines);
      if (online) lines.push(...cloudLines(await askCloud(loaded.request, session), loaded, lines));
      report(loaded.request.machineClass.name, lines, online, options.output);
      if (hasFault(lines)) process.exitCode = 1;
    }
  });
}

/** The output lines for the online check. A size mismatch that the offline check has reported is not repeated. */
function cloudLines(findings: readonly Finding[], loaded: LoadedClass, offline: readonly Line[]): Line[] {
  const mismatches = findings.flatMap(({ size }) => (size ? sizeMismatches(loaded.object, size) : []));
  const news = warnOf(mismatches, loaded).filter(({ field }) => !offline.some((line) => line.field === field));
  return [...findings.map((finding) => place(finding, loaded)), ...news];
}

async function askCloud(request: LoadedRequest, { driver, signal, progress }: Session<Driver>): Promise<Finding[]> {
  const { name } = request.machineClass;
  progress.update(name, "asking the cloud");
  try {
    return await driver.checkClass(request, signal);
  } catch (caught) {
    const { code, message } = DriverError.from(caught);
    return [{ level: "fault", path: [], message: `${code}: ${message}` }];
  } finally {
    progress.finish(name);
  }
}
