import { STATUS_CODES } from "node:http";

/** An error answer. Each service wraps its message differently. */
export class Refusal extends Error {
  readonly status: number;
  readonly body: unknown;
  readonly headers: Record<string, string>;

  constructor(status: number, message: string, body: unknown, headers: Record<string, string> = {}) {
    super(message);
    this.status = status;
    this.body = body;
    this.headers = headers;
  }
}

const FAULT_KINDS: Record<number, string> = {
  400: "badRequest",
  403: "forbidden",
  404: "itemNotFound",
  409: "conflictingRequest",
  413: "overLimit",
};

/** Nova's and Cinder's envelope. */
export function fault(code: number, message: string): Refusal {
  const overLimit = code === 413;
  const body = { [FAULT_KINDS[code] ?? "computeFault"]: { code, message, ...(overLimit && { retryAfter: "0" }) } };
  return new Refusal(code, message, body, overLimit ? { "retry-after": "0" } : {});
}

export function neutronError(status: number, type: string, message: string): Refusal {
  return new Refusal(status, message, { NeutronError: { type, message, detail: "" } });
}

/** Keystone's envelope, which every service uses for a 401. */
export function keystoneError(code: number, message: string, headers?: Record<string, string>): Refusal {
  return new Refusal(code, message, { error: { code, title: STATUS_CODES[code], message } }, headers);
}

/** What the web framework answers by itself: Glance's errors, unknown paths, a request that is too large. */
export function plainError(status: number, message: string): Refusal {
  const title = STATUS_CODES[status];
  return new Refusal(status, message, { message: `${message}<br /><br />\n\n\n`, code: `${status} ${title}`, title });
}

export function unknownPath(): Refusal {
  return plainError(404, "The resource could not be found.");
}

export function refuse(refusal: Refusal): never {
  throw refusal;
}
