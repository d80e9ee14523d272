/** Finds what would keep a guest from using its user data, or a node from joining. No message shows any of it. */
import { gunzipSync } from "node:zlib";
import type { Fault } from "../../kit/faults.js";
import type { UserData } from "../../kit/provider.js";
import { fingerprint } from "../../support/fingerprint.js";
import { MIB } from "../../support/units.js";
import { BOOTSTRAP_TOKEN, formsOf, MACHINE_NAME, mentions } from "../calls/user-data.js";
import { type Reading, readFormat } from "./formats.js";

const IN_SECRET = ["secret", "userData"];
const PLACEHOLDERS = [BOOTSTRAP_TOKEN, MACHINE_NAME];
const GZIP = Buffer.from([0x1f, 0x8b]);
/** The most that a Secret can hold. */
const MAX_BYTES = MIB;

/** Caches results by the user data's hash, because thousands of classes can share one large Secret. */
const readings = new Map<string, Reading>();

/** `stored` is the Secret's value, in which MCM replaces the placeholders. `delivered` is what the guest gets. */
export function userDataFaults(stored: Buffer | undefined, delivered: UserData | undefined): Fault[] {
  const faults: Fault[] = stored
    ? []
    : [{ path: IN_SECRET, message: "is absent, and MCM creates no machine without this key" }];
  if (!delivered) return faults;
  const { path, bytes } = delivered;
  const isPacked = bytes.subarray(0, GZIP.length).equals(GZIP);
  const content = isPacked ? unpack(bytes) : bytes;
  if (typeof content === "string") return [...faults, { path, message: content }];

  const { fault, mayLackToken } = read(content);
  if (fault) faults.push({ path, message: fault });
  if (!stored || path[0] !== "secret") return faults;
  const messages = PLACEHOLDERS.flatMap((placeholder) => whyUnreplaced(placeholder, stored, content) ?? []);
  // MCM cannot put a token into compressed user data, so without a placeholder the node must join in another way.
  if (!mentions(content, BOOTSTRAP_TOKEN) && !mayLackToken && !isPacked) {
    messages.push(
      `has no ${BOOTSTRAP_TOKEN}, so MCM gives a node no token to join with; it finds none in base64 or gzip`,
    );
  }
  return [...faults, ...messages.map((message) => ({ path, message }))];
}

/** Returns the decompressed content, or a message that says why it could not be read. */
function unpack(bytes: Buffer): Buffer | string {
  try {
    return gunzipSync(bytes, { maxOutputLength: MAX_BYTES });
  } catch (caught) {
    if (caught instanceof RangeError) return `was not read: it unpacks to over ${MAX_BYTES / MIB} MiB`;
    return "is gzip that is cut off or damaged";
  }
}

function read(content: Buffer): Reading {
  // Each placeholder becomes as many letters, so that the text parses and the reported columns stay right.
  const text = PLACEHOLDERS.flatMap(formsOf).reduce(
    (filled, form) => filled.replaceAll(form, "x".repeat(form.length)),
    content.toString(),
  );
  const key = fingerprint(text);
  const reading = readings.get(key) ?? readFormat(text);
  readings.set(key, reading);
  return reading;
}

function whyUnreplaced(placeholder: string, stored: Buffer, content: Buffer): string | undefined {
  if (mentions(content, placeholder) && !mentions(stored, placeholder)) {
    return `has ${placeholder} inside gzip or base64, where MCM does not replace it`;
  }
  if (!formsOf(placeholder).every((form) => stored.includes(form))) return undefined;
  return `has ${placeholder} both plain and URL-encoded, and MCM then replaces only the plain one`;
}
