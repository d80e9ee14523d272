import { z } from "zod";
import type { ClassInput, ProviderContext, VariableUse } from "../../../driver/provider.js";
import { invalidInput } from "../../../driver/validation.js";
import { type Cache, createCache } from "../../../support/cache.js";
import { MINUTE } from "../../../support/clock.js";
import type { HttpClient, HttpRequest } from "../../../support/http/client.js";
import type { Environment } from "../../../support/http/proxy.js";
import type { HttpResponse } from "../../../support/http/types.js";
import { parseJson } from "../../../support/json.js";
import { abortable } from "../../../support/signals.js";
import { StackitError } from "../errors.js";
import type { ServiceAccountKey } from "../secret.js";
import { logIn, type Token } from "./login.js";

const DEFAULT_ENDPOINT = "https://iaas.api.stackit.cloud";
/** A token is renewed this long before its end, so that none expires on the way. */
const RENEW_EARLY_MS = MINUTE;

export interface ApiRequest<T> extends Pick<HttpRequest, "method" | "query" | "json" | "repeatable"> {
  /** Completes "could not …". */
  action: string;
  path: string;
  answer: z.ZodType<T>;
}

export function variablesUsed(_: ClassInput, env: Environment): VariableUse[] {
  const uses: VariableUse[] = [{ name: "STACKIT_IAAS_ENDPOINT", gives: "endpoint" }];
  if (env.STACKIT_NO_AUTH !== "true") {
    const key = env.STACKIT_PRIVATE_KEY ? "STACKIT_PRIVATE_KEY" : "STACKIT_PRIVATE_KEY_PATH";
    uses.push({ name: "STACKIT_TOKEN_BASEURL", gives: "endpoint" }, { name: key, gives: "login" });
  }
  return uses.filter(({ name }) => env[name]);
}

/** The connections and the token of one service-account key. */
export class Session {
  readonly #context: ProviderContext;
  readonly #key: ServiceAccountKey | undefined;
  readonly #endpoint: string;
  readonly #http: HttpClient;
  readonly #tokens: Cache<Token>;

  constructor(context: ProviderContext, key: ServiceAccountKey | undefined) {
    const endpoint = context.env.STACKIT_IAAS_ENDPOINT || DEFAULT_ENDPOINT;
    if (!z.url({ protocol: /^https?$/ }).safeParse(endpoint).success) {
      throw invalidInput([{ path: ["STACKIT_IAAS_ENDPOINT"], message: "must be an http or https URL" }]);
    }
    this.#context = context;
    this.#key = key;
    this.#endpoint = endpoint.replace(/\/$/, "");
    this.#http = context.createHttpClient({});
    this.#tokens = createCache(context.clock, ({ lifetimeMs }) =>
      Math.max(lifetimeMs - RENEW_EARLY_MS, lifetimeMs / 2),
    );
  }

  /** Undefined with STACKIT_NO_AUTH. */
  async token(signal: AbortSignal): Promise<Token | undefined> {
    if (this.#context.env.STACKIT_NO_AUTH === "true") return undefined;
    return abortable(
      this.#tokens.get("token", () => logIn(this.#context, this.#http, this.#key)),
      signal,
    );
  }

  /** The checked answer, or a StackitError. */
  async request<T>(request: ApiRequest<T>, signal: AbortSignal): Promise<T> {
    const token = await this.token(signal);
    let response = await this.#send(request, token, signal);
    // A request that was turned away for its token had no effect, so even a write can be sent again.
    if (response.status === 401 && token) {
      this.#tokens.drop("token", token);
      response = await this.#send(request, await this.token(signal), signal);
    }
    const answer = request.answer.safeParse(parseJson(response.text));
    if (response.status < 300 && answer.success) return answer.data;
    throw new StackitError(request.action, response);
  }

  close(): void {
    this.#http.close();
  }

  async #send(request: ApiRequest<unknown>, token: Token | undefined, signal: AbortSignal): Promise<HttpResponse> {
    const { method, path, query, json, repeatable } = request;
    const headers = token && { authorization: `Bearer ${token.value}` };
    const url = this.#endpoint + path;
    const response = await this.#http.send({ service: "iaas", method, url, query, json, repeatable, headers }, signal);
    if (response.status < 300 || !token) return response;
    return { ...response, text: response.text.replaceAll(token.value, "(redacted)") };
  }
}
