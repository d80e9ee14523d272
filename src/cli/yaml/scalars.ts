import type { ScalarTag } from "yaml";

const WORDS: [RegExp, unknown][] = [
  [/^(|~|[Nn]ull|NULL)$/, null],
  [/^([Yy]|[Yy]es|YES|[Oo]n|ON|[Tt]rue|TRUE)$/, true],
  [/^([Nn]|[Nn]o|NO|[Oo]ff|OFF|[Ff]alse|FALSE)$/, false],
  [/^\+?\.([Ii]nf|INF)$/, Number.POSITIVE_INFINITY],
  [/^-\.([Ii]nf|INF)$/, Number.NEGATIVE_INFINITY],
  [/^\.(nan|NaN|NAN)$/, Number.NaN],
];

/**
 * Reads an unquoted scalar as kubectl and Helm do, which is neither YAML 1.1 nor 1.2. A number that overflows 64 bits
 * is a string to them, so Helm writes a commit hash such as `12e03456` without quotes.
 */
export function readUnquoted(text: string): unknown {
  const word = WORDS.find(([pattern]) => pattern.test(text));
  if (word) return word[1];
  const digits = /^[-+\d]/.test(text) ? text.replaceAll("_", "") : text.replace(/(?<=\d)_(?=\d)/g, "");
  const [, sign, based = ""] = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+)$/i.exec(digits) ?? [];
  const integer = BigInt(based.replace(/^0(?=\d)/, "0o")) * (sign === "-" ? -1n : 1n);
  if (based && integer === (sign ? BigInt.asIntN(64, integer) : BigInt.asUintN(64, integer))) return Number(integer);
  const isDecimal = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i.test(digits);
  return isDecimal && Number.isFinite(Number(digits)) ? Number(digits) : text;
}

export const KUBECTL_TAGS = ["null", "bool", "int", "float"].map(
  (type): ScalarTag => ({ tag: `tag:yaml.org,2002:${type}`, default: true, test: /^/, resolve: readUnquoted }),
);
