/**
 * Sends requests to a Proxmox cluster. It logs in, and picks an entry node: one of the nodes in the Secret's `url`,
 * which forwards each request to the node that it concerns.
 */
import * as z from "zod";
import { DriverError, Login, type Runtime } from "../../../kit/index.js";
import { MINUTE, SECOND } from "../../../support/clock.js";
import { type HttpClient, type HttpRequest, isRateLimited, isRepeatable } from "../../../support/http/client.js";
import { type HttpResponse, TransportError } from "../../../support/http/types.js";
import { parseJson, valueAt } from "../../../support/json.js";
import { answerError, isTransient } from "../errors.js";
import type { Credentials } from "../secret.js";

/** A login ticket is valid for two hours, so we renew it somewhat earlier. */
const TICKET_LIFETIME_MS = 100 * MINUTE;
/** Just above the 30 s after which an entry node gives up on the node that it forwards to. */
const TIMEOUT_MS = 35 * SECOND;
/**
 * pveproxy closes a connection that is idle for 5 s. We close it sooner, because the outcome of a write that coincides
 * with pveproxy's close would be unknown.
 */
const IDLE_MS = 4 * SECOND;
const NODE_UNREACHABLE = 595;

const ticketSchema = z.object({ ticket: z.string(), CSRFPreventionToken: z.string(), NeedTFA: z.unknown().optional() });

type Headers = Record<string, string>;

export interface ApiRequest extends Omit<HttpRequest, "service" | "url"> {
  /** The path below `/api2/json`. */
  path: string;
  /** The privileges that the request needs. An error message names them if Proxmox's 403 does not. */
  needs?: string;
}

export class Session {
  readonly #urls: string[];
  readonly #http: HttpClient;
  readonly #login: Login<Headers>;
  /** The index of the entry node to try first. */
  #entry = 0;

  constructor(runtime: Runtime, { urls, login, tls }: Credentials) {
    this.#urls = urls;
    this.#http = runtime.createHttpClient({ ...tls, idleMs: IDLE_MS });
    this.#login = new Login(runtime.clock, {
      logIn: () => this.#logIn(login, runtime.signal),
      usableMs: () => TICKET_LIFETIME_MS,
      isStatic: "tokenID" in login,
    });
  }

  /** Sends the request, and returns the validated `data` of the response. */
  call<S extends z.ZodType>(request: ApiRequest, schema: S, signal: AbortSignal): Promise<z.output<S>> {
    return this.#login.use(signal, async (login) =>
      dataOf(request, await this.#send({ ...request, headers: { ...request.headers, ...login } }, signal), schema),
    );
  }

  close(): void {
    this.#http.close();
  }

  async #logIn(login: Credentials["login"], signal: AbortSignal): Promise<Headers> {
    if ("tokenID" in login) return { authorization: `PVEAPIToken=${login.tokenID}=${login.tokenSecret}` };
    const request: ApiRequest = { method: "POST", path: "/access/ticket", json: login, repeatable: true };
    const { ticket, CSRFPreventionToken, NeedTFA } = dataOf(request, await this.#send(request, signal), ticketSchema);
    if (!NeedTFA) return { cookie: `PVEAuthCookie=${ticket}`, csrfpreventiontoken: CSRFPreventionToken };
    throw new DriverError("Unauthenticated", "Authentication failed: the user has a second factor; use an API token");
  }

  /**
   * Tries each entry node once, and retries only on the last. A write goes to the next node only if it is known not to
   * have run.
   */
  async #send({ path, needs: _, ...request }: ApiRequest, signal: AbortSignal): Promise<HttpResponse> {
    const urls = this.#urls;
    const repeatable = isRepeatable(request);
    // The entry node forwards a request under /nodes/NAME to that node, which can hang independently of the others. So
    // each node gets its own lane, that is, its own limit on concurrent requests.
    const lane = /^\/nodes\/[^/]+/.exec(path)?.[0];
    const first = this.#entry;
    for (let tried = 1; ; tried++) {
      const entry = (first + tried - 1) % urls.length;
      const isLast = tried === urls.length;
      const base = { service: "pve", lane, url: urls[entry] + path, timeoutMs: TIMEOUT_MS, isTransient };
      try {
        const response = await this.#http.send({ ...base, ...request, ...(!isLast && { attempts: 1 }) }, signal);
        const failed = repeatable
          ? isTransient(response)
          : response.status === NODE_UNREACHABLE || isRateLimited(response);
        if (!failed) this.#entry = entry;
        if (!failed || isLast) return response;
      } catch (error) {
        if (!(error instanceof TransportError)) throw error;
        if (this.#entry === entry) this.#entry = (entry + 1) % urls.length;
        // After a `lasting` error, such as an oversized response, every other entry node would fail the same way.
        if (isLast || (error.failure === "lost" && (!repeatable || error.lasting))) throw error;
      }
    }
  }
}

function dataOf<S extends z.ZodType>(request: ApiRequest, response: HttpResponse, schema: S): z.output<S> {
  const what = `${request.method} ${request.path}`;
  if (response.status !== 200) throw answerError(what, response, request.needs);
  const data = schema.safeParse(valueAt(parseJson(response.text), "data"));
  if (data.success) return data.data;
  throw new DriverError("Unavailable", `${what} gave an answer that is not Proxmox's`, { outcomeUnknown: true });
}
