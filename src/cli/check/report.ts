import { type Fault, formatPath, MAX_FAULTS } from "../../kit/faults.js";
import type { Finding } from "../../kit/provider.js";
import { counted } from "../../support/plural.js";
import { sum } from "../../support/sum.js";
import type { LoadedClass } from "../manifests/load.js";
import { paint, print, printable, printJson, printNote, type Style } from "../output/print.js";
import { formatPosition, type Position } from "../yaml/located.js";

/** A finding with its position in the files. */
export interface Line extends Position, Omit<Finding, "path"> {
  /** The field that the finding is about. Empty if it is about no particular field. */
  field: string;
  /** How many findings this line stands for. Default: 1. */
  count?: number;
  /** The settings that apply to the class. Only the line which says that the class is valid has them. */
  inForce?: InForce;
}

export type Shown = { value: string; source: string } | { unknown: string };
export type InForce = Partial<Record<"endpoint" | "login" | "period", Shown>>;

const LEVEL_WIDTH = "warning".length;
const STYLES: Record<Finding["level"], Style> = { ok: "green", warning: "yellow", fault: "red" };

export function place({ path, ...finding }: Finding, loaded: LoadedClass): Line {
  return { ...loaded.locate(path), field: formatPath(path), ...finding };
}

/** Turns invalid fields into warnings, for mistakes that make no call of the driver fail. */
export function warnOf(faults: readonly Fault[], loaded: LoadedClass): Line[] {
  return faults.slice(0, MAX_FAULTS).map((fault) => place({ level: "warning", ...fault }, loaded));
}

export function hasFault(lines: readonly Line[]): boolean {
  return lines.some(({ level }) => level === "fault");
}

/** Prints one line for each finding on standard output, and a summary on standard error. */
export function report(name: string, lines: readonly Line[], askedCloud: boolean, output: "text" | "json"): void {
  for (const { level, file, line, field, message, room, inForce } of lines) {
    if (output === "json") printJson({ name, level, file, line, field, message, room, inForce });
    else {
      const text = [formatPosition({ file, line }), field, message].filter(Boolean).join(": ");
      print(`${paint(STYLES[level], level.padEnd(LEVEL_WIDTH))} ${printable(text)}`);
      for (const [setting, shown] of Object.entries(inForce ?? {})) {
        const told = "value" in shown ? `${shown.value} (${shown.source})` : `not known here (${shown.unknown})`;
        print(`${" ".repeat(LEVEL_WIDTH)} ${setting}: ${printable(told)}`);
      }
    }
  }
  const counts = (["fault", "warning"] as const).map((level) => {
    const total = sum(lines.filter((line) => line.level === level).map(({ count = 1 }) => count));
    return counted(total, level);
  });
  if (output === "text") printNote(`${name}: ${counts.join(", ")}${askedCloud ? "" : "; the cloud was not asked"}`);
}
