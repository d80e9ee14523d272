/** A command line for a POSIX shell, in which each word stays one word whatever it holds. */
export function formatCommand(words: readonly string[]): string {
  return words
    .map((word) => (/^[\w./:-][\w./:=,@-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(" ");
}
