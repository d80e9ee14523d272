/** Describes what a delete did, or would do. */
import type { DeletionReport, Part } from "../../driver/generated/mcm/driver/v1/driver.js";
import { paint, printable } from "../output/print.js";

export interface Result {
  json: object;
  text: string;
  warnings?: string[];
  failed?: boolean;
}

export function describeDeletion(name: string, report: DeletionReport | undefined, dryRun: boolean): Result {
  const { parts = [], warnings = [] } = report ?? {};
  const removed = parts.filter(({ stays }) => !stays).map(({ kind, id }) => ({ kind, id }));
  const stayed = parts.filter(({ stays }) => stays).map(({ kind, id, stays: reason }) => ({ kind, id, reason }));
  // A driver need not send a report. Without one, assume that it has removed whatever there was.
  const found = !report || parts.length > 0;
  const deleted = found && stayed.length === 0 && !dryRun;

  const line = (state: string, rest: string): string => `${printable(name)} ${state}${printable(rest && `: ${rest}`)}`;
  const went =
    stayed.length > 0
      ? paint("yellow", dryRun ? "would be partly deleted" : "partly deleted")
      : paint("green", dryRun ? "would be deleted" : "deleted");
  const lines = [
    ...(found ? [] : [line(paint("yellow", "not found"), "the cloud has nothing of this class under that name")]),
    ...(removed.length > 0 || !report ? [line(went, removed.map(label).join(", "))] : []),
    ...stayed.map((part) =>
      line(paint("red", `${dryRun ? "would keep" : "keeps"} ${printable(label(part))}`), part.reason),
    ),
  ];
  return {
    json: { name, deleted, found, removed, stayed, warnings, ...(dryRun && { dryRun }) },
    text: lines.join("\n"),
    warnings,
    failed: stayed.length > 0,
  };
}

function label({ kind, id }: Pick<Part, "kind" | "id">): string {
  return `${kind} ${id}`;
}
