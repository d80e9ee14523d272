/** Makes an error's text safe for a log and for a Machine's status. */

/** The message travels in a gRPC trailer, where percent-encoding can triple it, and peers cap trailers at 8 KiB. */
const MAX_BYTES = 2400;
/** A shorter value is likelier to be an ordinary word of the message than an echo of the secret. */
const MIN_SECRET_LENGTH = 4;
/** MCM picks its next step by searching the status, our error text included, for these phrases. */
const STEP_PHRASES =
  /Set machine status to termination|Initiate node drain|Initiate VM deletion|Initiate node object deletion|Initiate machine object finalizer removal|Delete Volume Attachments|OutOfRange/g;

export function safeMessage(message: string, secrets: readonly Buffer[]): string {
  const text = redact(message, secrets)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .replace(STEP_PHRASES, (phrase) => phrase.toLowerCase());
  // The round trip replaces half a surrogate pair, on which gRPC's encoding of the trailer would throw.
  const bytes = Buffer.from(text);
  return balanceBrackets(bytes.subarray(0, MAX_BYTES).toString() + (bytes.length > MAX_BYTES ? "..." : ""));
}

function redact(message: string, secrets: readonly Buffer[]): string {
  const forms = secrets.flatMap((secret) => {
    const text = secret.toString().trim();
    if (text.length < MIN_SECRET_LENGTH) return [];
    return [secret.toString("base64"), JSON.stringify(text).slice(1, -1), encodeURIComponent(text), text];
  });
  return forms.reduce((text, form) => text.replaceAll(form, "(redacted)"), message);
}

/** MCM finds the code by matching square brackets, so one without a partner becomes a round one. */
function balanceBrackets(text: string): string {
  const characters = [...text];
  const open: number[] = [];
  for (const [index, character] of characters.entries()) {
    if (character === "[") open.push(index);
    else if (character === "]" && open.pop() === undefined) characters[index] = ")";
  }
  for (const index of open) characters[index] = "(";
  return characters.join("");
}
