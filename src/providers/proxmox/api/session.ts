/** Requests to a cluster: the login, and the choice among its entry nodes. */
import { z } from "zod";
import { DriverError } from "../../../driver/errors.js";
import type { ProviderContext } from "../../../driver/provider.js";
import { type Cache, createCache } from "../../../support/cache.js";
import { MINUTE, SECOND } from "../../../support/clock.js";
import type { HttpClient, HttpRequest } from "../../../support/http/client.js";
import { type HttpResponse, TransportError } from "../../../support/http/types.js";
import { parseJson, valueAt } from "../../../support/json.js";
import { abortable } from "../../../support/signals.js";
import { answerError, isTransient, ProxmoxError } from "../errors.js";
import type { Credentials } from "../secret.js";

/** A ticket is good for two hours. */
const TICKET_LIFETIME_MS = 100 * MINUTE;
/** Just above the 30 s after which an entry node gives up on the node that it forwards to. */
const TIMEOUT_MS = 35 * SECOND;
const NODE_UNREACHABLE = 595;

const ticketSchema = z.object({ ticket: z.string(), CSRFPreventionToken: z.string(), NeedTFA: z.unknown().optional() });

type Headers = Record<string, string>;

export interface ApiRequest extends Omit<HttpRequest, "service" | "url"> {
  /** Below `/api2/json`. */
  path: string;
  /** The privileges to name if a refusal names none. */
  needs?: string;
}

export class Session {
  readonly #context: ProviderContext;
  readonly #credentials: Credentials;
  readonly #http: HttpClient;
  readonly #tickets: Cache<Headers>;
  /** The index of the entry node to try first. */
  #entry = 0;

  constructor(context: ProviderContext, credentials: Credentials) {
    this.#context = context;
    this.#credentials = credentials;
    this.#http = context.createHttpClient(credentials.tls);
    this.#tickets = createCache(context.clock, TICKET_LIFETIME_MS);
  }

  /** The answer's `data`, or a ProxmoxError. */
  async call<S extends z.ZodType>(request: ApiRequest, schema: S, signal: AbortSignal): Promise<z.output<S>> {
    const send = (login: Headers): Promise<HttpResponse> =>
      this.#send({ ...request, headers: { ...request.headers, ...login } }, signal);
    const login = await this.#login(signal);
    const response = await send(login);
    if (response.status !== 401 || "tokenID" in this.#credentials.login) return dataOf(request, response, schema);
    this.#tickets.drop("", login);
    return dataOf(request, await send(await this.#login(signal)), schema);
  }

  close(): void {
    this.#http.close();
  }

  async #login(signal: AbortSignal): Promise<Headers> {
    const { login } = this.#credentials;
    if ("tokenID" in login) return { authorization: `PVEAPIToken=${login.tokenID}=${login.tokenSecret}` };
    const ticket = this.#tickets.get("", async () => {
      const request: ApiRequest = { method: "POST", path: "/access/ticket", json: login, repeatable: true };
      const answer = dataOf(request, await this.#send(request, this.#context.signal), ticketSchema);
      if (answer.NeedTFA) {
        throw new DriverError(
          "Unauthenticated",
          "Authentication failed: the user has a second factor; use an API token",
        );
      }
      return { cookie: `PVEAuthCookie=${answer.ticket}`, csrfpreventiontoken: answer.CSRFPreventionToken };
    });
    return abortable(ticket, signal);
  }

  /** Tries each entry node once, and the last one patiently. A write moves on only if it is known not to have run. */
  async #send({ path, needs: _, ...request }: ApiRequest, signal: AbortSignal): Promise<HttpResponse> {
    const { urls } = this.#credentials;
    const repeatable = request.repeatable ?? request.method === "GET";
    const first = this.#entry;
    for (let tried = 1; ; tried++) {
      const entry = (first + tried - 1) % urls.length;
      const isLast = tried === urls.length;
      const base = { service: "pve", url: urls[entry] + path, timeoutMs: TIMEOUT_MS, isTransient };
      try {
        const response = await this.#http.send({ ...base, ...request, ...(!isLast && { attempts: 1 }) }, signal);
        const failed = repeatable ? isTransient(response) : [NODE_UNREACHABLE, 429].includes(response.status);
        if (!failed) this.#entry = entry;
        if (!failed || isLast) return response;
      } catch (error) {
        if (!(error instanceof TransportError)) throw error;
        if (this.#entry === entry) this.#entry = (entry + 1) % urls.length;
        if (isLast || (error.failure === "lost" && !repeatable)) throw error;
      }
    }
  }
}

function dataOf<S extends z.ZodType>(request: ApiRequest, response: HttpResponse, schema: S): z.output<S> {
  const what = `${request.method} ${request.path}`;
  if (response.status !== 200) throw answerError(what, response, request.needs);
  const data = schema.safeParse(valueAt(parseJson(response.text), "data"));
  if (!data.success) throw new ProxmoxError("lost", "Unavailable", `${what} gave an answer that is not Proxmox's`);
  return data.data;
}
