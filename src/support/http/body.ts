import type { IncomingMessage } from "node:http";
import { gunzipSync } from "node:zlib";
import { MIB } from "../units.js";
import { createLanes } from "./lanes.js";

/** Far above any page that we ask for. It keeps a broken server from filling the memory. */
export const MAX_BODY_BYTES = 64 * MIB;
/** Above any usual page. A server's larger answers are read on one at a time, so that they do not add up. */
const LARGE_BYTES = 8 * MIB;
const largeAnswers = createLanes(1);

/** An answer's body as text, or undefined as soon as it proves too large, on the wire or inflated. */
export async function readBody(response: IncomingMessage, from: URL, signal: AbortSignal): Promise<string | undefined> {
  const incoming: AsyncIterator<Buffer> = response[Symbol.asyncIterator]();
  const chunks: Buffer[] = [];
  let size = 0;
  async function endsWithin(maxBytes: number): Promise<boolean> {
    while (size <= maxBytes) {
      const { done, value } = await incoming.next();
      if (done) return true;
      chunks.push(value);
      size += value.length;
    }
    return false;
  }

  const fits =
    Number(response.headers["content-length"] ?? 0) <= MAX_BODY_BYTES &&
    ((await endsWithin(LARGE_BYTES)) ||
      (await largeAnswers.run(from.origin, signal, () => endsWithin(MAX_BODY_BYTES))));
  if (!fits) return void response.destroy();
  const sent = Buffer.concat(chunks);
  const bytes = size > 0 && /gzip/i.test(response.headers["content-encoding"] ?? "") ? inflate(sent) : sent;
  return bytes && new TextDecoder().decode(bytes);
}

/** In one go, so that only one answer at a time can grow to the limit. Parsing it takes far longer. */
function inflate(bytes: Buffer): Buffer | undefined {
  try {
    return gunzipSync(bytes, { maxOutputLength: MAX_BODY_BYTES });
  } catch (caught) {
    if ((caught as NodeJS.ErrnoException).code !== "ERR_BUFFER_TOO_LARGE") throw caught;
    return undefined;
  }
}
