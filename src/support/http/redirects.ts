import { type HttpResponse, TransportError, type WireRequest } from "./types.js";

/** As in Go. */
const MAX_REDIRECTS = 10;
/** These say that the request was not carried out, and is to be sent again as it is. */
const AS_IT_IS = [307, 308];
/** These ask for a GET, whose success would pass for a write's. The write itself may have had its effect. */
const AS_A_GET = [301, 302, 303];

/** The request that the `count`th answer in a row redirects to, if it does. It throws for one that must not be sent. */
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
  // The rest of a target can hold a secret, such as a login page's ticket.
  const origin = `${target.protocol}//${target.host}`;
  if (origin !== request.url.origin) {
    throw refusal(`to ${origin}, and credentials follow none to another host, port or scheme`);
  }
  if (!staysTheSame) throw refusal(`within ${origin}, and a ${request.method} follows only 307 and 308`);
  if (count >= MAX_REDIRECTS) throw refusal(`within ${origin}, the ${MAX_REDIRECTS}th in a row`);
  const url = Object.assign(new URL(request.url), { pathname: target.pathname, search: target.search });
  return { ...request, url };
}
