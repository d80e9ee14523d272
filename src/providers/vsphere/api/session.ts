/** Sends SOAP calls in one vCenter session that all callers share. */
import { AnswerError, DriverError, Login, type Runtime } from "../../../kit/index.js";
import { SECOND } from "../../../support/clock.js";
import { type HttpClient, isServerError } from "../../../support/http/client.js";
import { abortable } from "../../../support/signals.js";
import { VimError } from "../errors.js";
import type { Credentials } from "../secret.js";
import { type Element, type Fields, Ref, readBody, writeRequest } from "./xml.js";

/** The logout must be quick, because the sidecar has only five seconds to shut down. */
const LOGOUT_MS = 2 * SECOND;
/** The API version for the first call, which asks vCenter for its own version. */
const FIRST_VERSION = "7.0";

export type Service =
  | "authorizationManager"
  | "customFieldsManager"
  | "customizationSpecManager"
  | "eventManager"
  | "propertyCollector"
  | "rootFolder"
  | "searchIndex"
  | "sessionManager"
  | "storageResourceManager";

export interface Call {
  /** The action, for error messages. It completes "could not …". */
  action: string;
  on: Ref | Service;
  method: string;
  args?: Fields;
  /** True if sending the call twice is harmless. */
  repeatable?: boolean;
}

export interface SignedIn {
  /** The ID of the session, which is not its cookie. */
  key: string;
  /** Such as "VMware vCenter Server 8.0.3". */
  product: string;
  service(name: Service): Ref;
  /** The call's `returnval` elements. */
  send(call: Call, signal: AbortSignal): Promise<Element[]>;
}

export class Session {
  readonly #runtime: Runtime;
  readonly #credentials: Credentials;
  readonly #http: HttpClient;
  readonly #login: Login<SignedIn>;

  constructor(runtime: Runtime, credentials: Credentials) {
    this.#runtime = runtime;
    this.#credentials = credentials;
    this.#http = runtime.createHttpClient(credentials.tls);
    this.#login = new Login(runtime.clock, { logIn: () => this.#logIn() });
  }

  call(call: Call, signal: AbortSignal): Promise<Element[]> {
    return this.run(signal, (login) => login.send(call, signal));
  }

  /**
   * Runs `work` in one session. If that session has expired, all of `work` runs again, as page tokens expire with it.
   */
  run<T>(signal: AbortSignal, work: (login: SignedIn) => Promise<T>): Promise<T> {
    return this.#login.use(signal, work);
  }

  async close(): Promise<void> {
    const signal = AbortSignal.timeout(LOGOUT_MS);
    const logout = this.#login.latest?.send({ action: "log out", on: "sessionManager", method: "Logout" }, signal);
    // Ignore a failed logout, because the session expires by itself.
    if (logout) await abortable(logout, signal).catch(() => {});
    this.#http.close();
  }

  async #logIn(): Promise<SignedIn> {
    const { signal } = this.#runtime;
    const { username: userName, password } = this.#credentials;
    const first = { action: "reach vCenter", method: "RetrieveServiceContent", repeatable: true };
    const instance = new Ref("ServiceInstance", "ServiceInstance");
    const [content] = (await this.#exchange(instance, first, { soapaction: soapAction(FIRST_VERSION) }, signal)).values;
    const soapaction = soapAction(content?.at("about.apiVersion")?.text ?? FIRST_VERSION);

    function service(name: Service): Ref {
      const ref = content?.at(name)?.ref;
      if (!ref) throw new DriverError("FailedPrecondition", `the server has no ${name}; is vsphereHost a vCenter?`);
      return ref;
    }

    const logIn = { action: `log in as ${userName}`, method: "Login", args: { userName, password }, repeatable: true };
    const { values, setCookie } = await this.#exchange(service("sessionManager"), logIn, { soapaction }, signal);
    const cookie = /vmware_soap_session=[^;,]+/.exec(setCookie)?.[0];
    if (!cookie) throw new DriverError("Unavailable", "could not log in: the answer holds no session cookie");
    return {
      key: values[0]?.at("key")?.text ?? "",
      product: content?.at("about.fullName")?.text ?? "",
      service,
      send: async (call: Call, callSignal: AbortSignal): Promise<Element[]> => {
        const target = typeof call.on === "string" ? service(call.on) : call.on;
        return (await this.#exchange(target, call, { soapaction, cookie }, callSignal)).values;
      },
    };
  }

  async #exchange(
    target: Ref,
    { action, method, args, repeatable }: Omit<Call, "on">,
    headers: Record<string, string>,
    signal: AbortSignal,
  ): Promise<{ values: Element[]; setCookie: string }> {
    const response = await this.#http.send(
      {
        service: "vcenter",
        // DRS, the event database and other services can each hang while the rest of vCenter responds. So each type
        // gets its own lane, that is, its own limit on concurrent requests.
        lane: target.type,
        method: "POST",
        url: this.#credentials.url,
        headers: { ...headers, accept: "text/xml", "content-type": "text/xml; charset=utf-8" },
        body: writeRequest(method, { _this: target, ...args }),
        repeatable,
        // vCenter sends every SOAP fault as an HTTP 500. Retry only a 500 without a fault, since a fault would just
        // recur.
        isTransient: (answer) => isServerError(answer) && !readBody(answer.text)?.at("Fault"),
      },
      signal,
    );
    const body = readBody(response.text);
    const fault = body?.at("Fault");
    if (fault) throw new VimError(action, fault.at("detail")?.all()[0], fault.at("faultstring")?.text);
    const answer = response.status === 200 ? body?.at(`${method}Response`) : undefined;
    if (!answer) throw new AnswerError(action, response, { cloud: "vCenter" });
    return { values: answer.all("returnval"), setCookie: response.headers["set-cookie"] ?? "" };
  }
}

function soapAction(version: string): string {
  return `urn:vim25/${version}`;
}
