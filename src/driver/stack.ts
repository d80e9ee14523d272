import { existsSync, readFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { redact } from "./redact.js";

const BUNDLED_POSITION = /(file:\S+\.js):(\d+):(\d+)/;

/**
 * The frames of an error's stack, with the bundle's positions turned into the source's. The maps are read here and then
 * let go, since Node's `--enable-source-maps` would keep them in every sidecar's memory.
 */
export function readableStack({ stack = "" }: Error, secrets: readonly Buffer[]): string[] {
  const maps = new Map<string, SourceMap>();

  function inSource(position: string, file: string, line: string, column: string): string {
    const url = new URL(`${file}.map`);
    if (!existsSync(url)) return position;
    const map = maps.get(file) ?? new SourceMap(JSON.parse(readFileSync(url, "utf8")));
    maps.set(file, map);
    const entry = map.findEntry(Number(line) - 1, Number(column) - 1);
    if (!("originalSource" in entry)) return position;
    const source = entry.originalSource.replace(/^.*?(?=\b(src|node_modules)\/)/, "");
    return `${source}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
  }

  const frames = redact(stack, secrets).match(/(?<=^ {4})at .*/gm) ?? [];
  return frames.map((frame) => frame.replace(BUNDLED_POSITION, inSource));
}
