/** A shorter value is likelier to be an ordinary word of the message than an echo of the secret. */
const MIN_SECRET_LENGTH = 4;

/** The text without the secrets, in each form in which a cloud may echo one. */
export function redact(message: string, secrets: readonly Buffer[]): string {
  const forms = secrets.flatMap((secret) => {
    const text = secret.toString().trim();
    // A secret longer than the message cannot be in it in any form, and encoding a huge one would fill the heap.
    if (text.length < MIN_SECRET_LENGTH || text.length > message.length) return [];
    return [secret.toString("base64"), JSON.stringify(text).slice(1, -1), encodeURIComponent(text), text];
  });
  return forms.reduce((text, form) => text.replaceAll(form, "(redacted)"), message);
}
