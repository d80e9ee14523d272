/** The endpoint, the login and the period that apply to a valid class, and where each came from. */
import { classAnnotations, classPeriod } from "../../driver/input.js";
import { periodMs } from "../../driver/period.js";
import type { Sourced } from "../../kit/access.js";
import { formatPath, InvalidInput } from "../../kit/faults.js";
import type { ProviderModule } from "../../kit/module.js";
import type { ClassInput } from "../../kit/provider.js";
import { DAY, MINUTE } from "../../support/clock.js";
import { formatDuration, parseDuration } from "../../support/duration.js";
import type { LoadedClass } from "../manifests/load.js";
import { formatPosition } from "../yaml/located.js";
import { type InForce, type Line, place, type Shown } from "./report.js";

const IN_THE_FILES: unknown[] = ["secret", "providerSpec", "metadata"];

/** `ownPeriod` is that of classes which set none. */
export function inForce(
  module: ProviderModule,
  input: ClassInput,
  loaded: LoadedClass,
  ownPeriod: Sourced,
): { settings: InForce; warnings: Line[] } {
  const access = accessOf(module, input, loaded);
  if (!module.holdsOnShortage) return { settings: access, warnings: [] };

  const { value, from } = classPeriod(module, input, classAnnotations(loaded.request)) ?? ownPeriod;
  const ms = periodMs(value);
  const doubt = doubtAbout(ms);
  return {
    settings: { ...access, period: shown({ value: parseDuration(value) ? value : formatDuration(ms), from }, loaded) },
    warnings: doubt ? [place({ level: "warning", path: from, message: `a period of ${value} ${doubt}` }, loaded)] : [],
  };
}

function accessOf(module: ProviderModule, input: ClassInput, loaded: LoadedClass): InForce {
  try {
    const access = module.accessOf(input, process.env);
    return access ? { endpoint: shown(access.endpoint, loaded), login: shown(access.login, loaded) } : {};
  } catch (caught) {
    if (!(caught instanceof InvalidInput)) throw caught;
    // No fault of the class: a sidecar can have variables that this process lacks.
    const unknown = { unknown: caught.message };
    return { endpoint: unknown, login: unknown };
  }
}

function shown({ value, from }: Sourced, loaded: LoadedClass): Shown {
  if (!IN_THE_FILES.includes(from[0])) return { value, source: formatPath(from) || "default" };
  return { value, source: `${formatPosition(loaded.locate(from))}, ${formatPath(from)}` };
}

function doubtAbout(ms: number): string | undefined {
  if (ms < MINUTE) return "is under a minute, so a held class would ask its full cloud almost without a pause";
  return ms >= DAY ? "outlasts the wait: by default, a Machine is replaced after a day without room" : undefined;
}
