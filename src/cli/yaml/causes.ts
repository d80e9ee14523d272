/** Messages for syntax errors. The library's own can quote pieces of the text, which may be a password. */
import type { ErrorCode } from "yaml";

const CAUSES: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: "a backslash in double quotes starts an unknown escape; use single quotes",
  BAD_INDENT: "the indentation is wrong, or a bracket is not closed",
  BAD_SCALAR_START: "a value starts with a reserved character; put the value in quotes",
  BLOCK_AS_IMPLICIT_KEY: 'the indentation is wrong, or a value holds ": " (then put the value in quotes)',
  MISSING_CHAR: "a closing quote or bracket, a colon, a comma or a space is missing",
  MULTILINE_IMPLICIT_KEY: "a key has no colon, or the indentation is wrong",
  MULTIPLE_DOCS: 'a second document starts here; remove the "---"',
  NON_STRING_KEY: "a key must be plain text; is this an unrendered {{ template }}?",
  TAB_AS_INDENT: "a tab is used to indent; use spaces",
  TAG_RESOLVE_FAILED: 'a value starts with "!"; put the value in quotes',
  UNEXPECTED_TOKEN: "there is unexpected text; check the quotes, brackets and indentation",
};

export const NO_ANCHOR = 'a value starts with "*" and names no earlier anchor; put it in quotes';

/**
 * Typical mistakes from pasting. The parser reports them at a later line with another cause, or reads them into a key.
 */
const PASTED: [RegExp, string][] = [
  [/^```/m, "this is a Markdown code fence; remove it"],
  [/^ *\u00a0|^ *(- +)*[\w./][\w./-]*:\u00a0/m, "a non-breaking space stands for a space; retype it"],
  [/^[ \t]*\/[/*]/m, "JSON has no comments; remove this one"],
  [/^\}\s*?\{/m, "a second JSON object starts here; put them in an array"],
];

/** Returns the offset and the message of the likeliest cause of a syntax error. */
export function causeOf(code: ErrorCode, offset: number, text: string): [number, string] {
  const pasted = PASTED.find(([pattern]) => pattern.test(text));
  return [pasted ? text.search(pasted[0]) : offset, `not valid YAML: ${pasted?.[1] ?? wordsFor(code)}`];
}

export function wordsFor(code: ErrorCode): string {
  return CAUSES[code] ?? code.toLowerCase().replaceAll("_", " ");
}
