/** Results go to standard output; progress, notes and errors go to standard error. */
import { styleText } from "node:util";

export type Style = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";

/** Colours text for a terminal. In a pipe, or under NO_COLOR, it stays plain. */
export function paint(style: Style, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return styleText(style, text, { stream });
}

/** Escapes control characters, so that text from a cloud or a file cannot move the cursor or fake a line. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

export function print(line: string): void {
  process.stdout.write(`${line}\n`);
}

export function printJson(value: object): void {
  print(JSON.stringify(value));
}

export function printNote(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}

export function printWarning(message: string): void {
  process.stderr.write(`${paint("yellow", "warning:", process.stderr)} ${printable(message)}\n`);
}

export function printError(message: string): void {
  for (const line of message.split("\n")) {
    process.stderr.write(`${paint("red", "error:", process.stderr)} ${printable(line)}\n`);
  }
}
