export const GENERATED = "Generated from the source by `npm run generate`; do not edit.";

/** A page of blocks, without the empty ones. */
export function page(title: string, ...blocks: string[]): string {
  return `${[`<!-- ${GENERATED} -->\n# ${title}`, ...blocks].filter(Boolean).join("\n\n")}\n`;
}

export function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  if (rows.length === 0) return "";
  const line = (cells: readonly string[]): string => `| ${cells.map(cell).join(" | ")} |`;
  return [line(header), `|${"---|".repeat(header.length)}`, ...rows.map(line)].join("\n");
}

export function code(text: string): string {
  return `\`${text}\``;
}

function cell(text: string): string {
  // Outside a code span, `<name>` would be taken for HTML.
  const escaped = text.replace(/`[^`]*`|</g, (match) => (match === "<" ? "&lt;" : match));
  return escaped.replaceAll("|", "\\|").replace(/\s+/g, " ");
}
