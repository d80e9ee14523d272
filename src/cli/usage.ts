import { getSystemErrorMap } from "node:util";
import { didYouMean } from "../support/nearest.js";

/** A wrong flag, argument or file. Nothing was called, and the command exits with status 2. */
export class UsageError extends Error {}

/** The end of a command's `--help`. Each line is what follows `mcm-driver`. */
export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  mcm-driver ${line}`).join("\n")}`;
}

/** The name that was typed, in lower case, if it is one of `names`. */
export function chooseProvider(typed: string, names: readonly string[]): string {
  const name = typed.toLowerCase();
  if (names.includes(name)) return name;
  throw new UsageError(`the provider must be one of ${names.join(", ")}${didYouMean(name, names)}`);
}

/** "no such file or directory", without the code and the system call that Node puts around it. */
export function reasonOf(caught: unknown): string {
  const { errno = 0, message } = caught as NodeJS.ErrnoException;
  return getSystemErrorMap().get(errno)?.[1] ?? message;
}

/** JavaScript can throw any value, not only an Error. */
export function messageOf(caught: unknown): string {
  return caught instanceof Error ? caught.message : String(caught);
}
