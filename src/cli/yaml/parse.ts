/** Parses YAML and JSON as kubectl does, within limits, and with errors that never quote the text. */
import { Composer, CST, type Document, type ErrorCode, Lexer, LineCounter, Parser, type ScalarTag } from "yaml";
import { UsageError } from "../usage.js";
import { checkExpansion, MAX_DEPTH } from "./expansion.js";
import { pastedIn, syntaxFault, YamlFault } from "./fault.js";
import { Located } from "./located.js";

/** The parser needs some hundred bytes for each token, so the file's size alone does not bound its memory. */
const MAX_TOKENS = 400_000;
/** Each alias is resolved by a search through all anchors and aliases before it. */
const MAX_ALIASES = 1000;

/** Where kubectl's YAML 1.1 differs from 1.2. The library's own 1.1 schema also reads dates and `e1000` as numbers. */
const KUBECTL_TAGS: ScalarTag[] = [
  { tag: "tag:yaml.org,2002:bool", default: true, test: /^(?:[Yy]|[Yy]es|YES|[Oo]n|ON)$/, resolve: () => true },
  { tag: "tag:yaml.org,2002:bool", default: true, test: /^(?:[Nn]|[Nn]o|NO|[Oo]ff|OFF)$/, resolve: () => false },
  { tag: "tag:yaml.org,2002:int", default: true, test: /^0[0-7]+$/, resolve: (text) => Number.parseInt(text, 8) },
];

const UNEXPECTED = "there is unexpected text; check the quotes, brackets and indentation";
const QUOTE_IT = "put the value in quotes";
/** The library's own messages can hold pieces of the text, which may be a password. */
const CAUSES: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: "a backslash in double quotes starts an unknown escape; use single quotes",
  BAD_INDENT: "the indentation is wrong, or a bracket is not closed",
  BAD_SCALAR_START: `a value starts with a reserved character; ${QUOTE_IT}`,
  BLOCK_AS_IMPLICIT_KEY: `the indentation is wrong, or a value holds ": " (then ${QUOTE_IT})`,
  MISSING_CHAR: "a closing quote or bracket, a colon, a comma or a space is missing",
  MULTILINE_IMPLICIT_KEY: "a key has no colon, or the indentation is wrong",
  TAB_AS_INDENT: "a tab is used to indent; use spaces",
  TAG_RESOLVE_FAILED: `a value starts with "!"; ${QUOTE_IT}`,
  UNEXPECTED_TOKEN: UNEXPECTED,
};

/** Each document of `text` that is not empty. `file` names it in messages. */
export function parseYaml(text: string, file: string): Located[] {
  const lines = new LineCounter();
  const composer = new Composer({
    schema: "core",
    customTags: (tags) => [...KUBECTL_TAGS, ...tags],
    resolveKnownTags: false,
    merge: true,
    // The library's check takes quadratic time; checkExpansion has one that does not.
    uniqueKeys: false,
    logLevel: "silent",
  });
  try {
    const documents: Located[] = [];
    const budget = { used: 0 };
    for (const document of composer.compose(tokensOf(text, lines), true, text.length)) {
      refuseErrors(document);
      checkExpansion(document.contents, budget);
      const value: unknown = document.toJS({ maxAliasCount: -1 });
      if (value !== null) documents.push(new Located({ file, lines, document }, document.contents, value));
    }
    return documents;
  } catch (caught) {
    if (!(caught instanceof YamlFault)) throw caught;
    const { offset, message } = (caught.isSyntax && pastedIn(text)) || caught;
    throw new UsageError(`${file}:${text.slice(0, offset).split("\n").length}: ${message}`);
  }
}

function* tokensOf(text: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let tokens = 0;
  let aliases = 0;
  for (const lexeme of new Lexer().lex(text)) {
    if (++tokens > MAX_TOKENS) throw new YamlFault(parser.offset, `the file has over ${MAX_TOKENS} YAML tokens`);
    if (CST.tokenType(lexeme) === "alias" && ++aliases > MAX_ALIASES) {
      throw new YamlFault(parser.offset, `the file has over ${MAX_ALIASES} aliases`);
    }
    for (const token of parser.next(lexeme)) {
      if (token.type === "error") throw syntaxFault(token.offset, UNEXPECTED);
      yield token;
    }
    // Besides the open collections, the stack holds the document and a scalar.
    if (parser.stack.length > MAX_DEPTH + 2)
      throw new YamlFault(parser.offset, `nests deeper than ${MAX_DEPTH} levels`);
  }
  yield* parser.end();
}

function refuseErrors({ errors, warnings }: Document): void {
  // An unknown tag is only a warning, but `password: !abc` would silently become empty.
  const error = errors[0] ?? warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED");
  if (!error) return;
  const cause = CAUSES[error.code] ?? error.code.toLowerCase().replaceAll("_", " ");
  throw syntaxFault(error.pos[0], cause);
}
