/** Formats the demo's text for a terminal. */
import { paint, print, printable, type Style } from "../output/print.js";

const WIDTH = 80;
const INDENT = "   ";

export function heading(text: string): void {
  print(`\n${paint("bold", text)}`);
}

export function say(text: string, indent = INDENT): void {
  for (const line of wrap(text, WIDTH - indent.length)) print(indent + line);
}

/** Prints the outcome of one call, with the driver's message below it if there is one. */
export function outcome(name: string, style: Style, result: string, words = ""): void {
  print(`${INDENT}${name}  ${paint(style, printable(result))}`);
  const indent = INDENT.repeat(2);
  for (const line of wrap(printable(words), WIDTH - indent.length)) print(indent + paint("dim", line));
}

function wrap(text: string, width: number): string[] {
  return (text.match(new RegExp(`\\S.{0,${width - 1}}(?= |$)|\\S+`, "g")) ?? []).map((line) => line.trimEnd());
}
