import type { Readable } from "node:stream";
import { MIB } from "../units.js";
import { createLanes } from "./lanes.js";

/** The same limit as Go's HTTP client has. Node's own is 16 KiB, which a token or a gateway's cookies can exceed. */
export const MAX_HEADER_BYTES = 10 * MIB;
/** Far above any page that we ask for. It keeps a broken server from filling the memory. */
export const MAX_BODY_BYTES = 64 * MIB;
/** Larger than any usual page. Past this size, only one response per server is read at a time, to bound the memory. */
const LARGE_BYTES = 8 * MIB;
const largeAnswers = createLanes(1);

/** Reads a response's body as text. Returns undefined as soon as its announced or its actual length is too large. */
export async function readBody(
  body: Readable,
  length: number,
  from: URL,
  signal: AbortSignal,
): Promise<string | undefined> {
  const incoming: AsyncIterator<Buffer> = body[Symbol.asyncIterator]();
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
    length <= MAX_BODY_BYTES &&
    ((await endsWithin(LARGE_BYTES)) ||
      (await largeAnswers.run(from.origin, signal, () => endsWithin(MAX_BODY_BYTES))));
  return fits ? new TextDecoder().decode(Buffer.concat(chunks)) : void body.destroy();
}
