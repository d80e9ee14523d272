/** What is wrong at an offset of the text. The message never quotes the text. */
export class YamlFault extends Error {
  readonly offset: number;
  readonly isSyntax: boolean;

  constructor(offset: number, message: string, isSyntax = false) {
    super(message);
    this.offset = offset;
    this.isSyntax = isSyntax;
  }
}

/** What pasting brings along. The parser stumbles over it later, and for another reason. */
const PASTED: [RegExp, string][] = [
  [/^```/m, "this is a Markdown code fence; remove it"],
  [/^ *\u00a0|^[ -]*[\w./-]+:\u00a0/m, "a non-breaking space stands for a space; retype it"],
  [/^[ \t]*\/[/*]/m, "JSON has no comments; remove this one"],
  [/^\}\s*?\{/m, "a second JSON object starts here; put them in an array"],
];

export function syntaxFault(offset: number, cause: string): YamlFault {
  return new YamlFault(offset, `not valid YAML: ${cause}`, true);
}

/** The likelier cause of a syntax fault, if the text has one. */
export function pastedIn(text: string): YamlFault | undefined {
  const [first] = PASTED.flatMap(([pattern, cause]) => {
    const offset = text.search(pattern);
    return offset < 0 ? [] : syntaxFault(offset, cause);
  });
  return first;
}
