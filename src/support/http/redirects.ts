import { type HttpResponse, TransportError, type WireRequest } from "./types.js";

/** The same limit as Go's HTTP client has. */
const MAX_REDIRECTS = 10;
/** These statuses say that the request was not carried out, and must be sent unchanged to the new location. */
const AS_IT_IS = [307, 308];
/**
 * These statuses ask for a GET of the new location. A write does not follow them, because the success of the GET would
 * be mistaken for the write's. The write itself may have taken effect.
 */
const AS_A_GET = [301, 302, 303];

/**
 * Returns the request to send next if the response is a redirect, and throws if the redirect must not be followed.
 * `count` is the number of responses so far, including this one.
 */
export function redirected(
  request: WireRequest,
  { status, headers: { location } }: HttpResponse,
  count: number,
): WireRequest | undefined {
  if (!AS_IT_IS.includes(status) && !AS_A_GET.includes(status)) return undefined;
  const staysTheSame = request.method === "GET" || AS_IT_IS.includes(status);
  const refusal = (rest: string): TransportError =>
    new TransportError(
      staysTheSame ? "rejected" : "lost",
      request,
      `the answer is a redirect (HTTP ${status}) ${rest}`,
      {
        lasting: true,
      },
    );

  if (!location || !URL.canParse(location, request.url.href)) throw refusal("with no usable target");
  const target = new URL(location, request.url);
  // Messages show only the origin, because the rest of the URL can hold a secret, such as a login page's ticket.
  const origin = `${target.protocol}//${target.host}`;
  if (origin !== request.url.origin) {
    throw refusal(`to ${origin}, and credentials follow none to another host, port or scheme`);
  }
  if (!staysTheSame) throw refusal(`within ${origin}, and a ${request.method} follows only 307 and 308`);
  if (count >= MAX_REDIRECTS) throw refusal(`within ${origin}, the ${MAX_REDIRECTS}th in a row`);
  const url = Object.assign(new URL(request.url), { pathname: target.pathname, search: target.search });
  return { ...request, url };
}
