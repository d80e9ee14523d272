import type { IncomingMessage } from "node:http";
import { gunzipSync } from "node:zlib";
import { MIB } from "../units.js";

/** Far above any page that we ask for. It keeps a broken server from filling the memory. */
export const MAX_BODY_BYTES = 64 * MIB;

/** An answer's body as text, or undefined as soon as it proves too large, on the wire or inflated. */
export async function readBody(response: IncomingMessage): Promise<string | undefined> {
  if (Number(response.headers["content-length"]) > MAX_BODY_BYTES) return void response.destroy();
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) return undefined;
    chunks.push(chunk);
  }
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
