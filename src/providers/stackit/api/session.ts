import type * as z from "zod";
import {
  type Access,
  type ClassInput,
  httpURL,
  Login,
  parseOrRefuse,
  type Runtime,
  type VariableUse,
} from "../../../kit/index.js";
import { MINUTE } from "../../../support/clock.js";
import type { HttpClient, HttpRequest } from "../../../support/http/client.js";
import type { Environment } from "../../../support/http/proxy.js";
import { parseJson } from "../../../support/json.js";
import { StackitError } from "../errors.js";
import type { Credentials, ServiceAccountKey } from "../secret.js";
import { KEY_PATH, logIn, requireKey, type Token } from "./login.js";

const DEFAULT_ENDPOINT = "https://iaas.api.stackit.cloud";
/** A token is renewed this long before it expires, so that it does not expire during a request. */
const RENEW_EARLY_MS = MINUTE;

export interface ApiRequest<T> extends Pick<HttpRequest, "method" | "query" | "json"> {
  /** The action, for error messages. It completes "could not …". */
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

export function accessOf({ projectID, key }: Credentials, env: Environment): Access {
  const endpoint = endpointOf(env);
  if (env.STACKIT_NO_AUTH === "true") return { endpoint, login: { value: "none", from: ["STACKIT_NO_AUTH"] } };
  const value = `service account ${requireKey(key).iss} in project ${projectID}`;
  return { endpoint, login: { value, from: KEY_PATH } };
}

function endpointOf({ STACKIT_IAAS_ENDPOINT: url }: Environment): Access["endpoint"] {
  if (!url) return { value: DEFAULT_ENDPOINT, from: [] };
  const from = ["STACKIT_IAAS_ENDPOINT"];
  return { value: parseOrRefuse(httpURL, url, from).replace(/\/$/, ""), from };
}

/**
 * Separate OpenStack services are behind STACKIT's API, and each can hang independently. So each gets its own lane,
 * that is, its own limit on concurrent requests.
 */
function laneOf(path: string): string {
  if (/\/volume/.test(path)) return "volumes";
  return /\/(nics|networks)\b/.test(path) ? "networks" : "servers";
}

/** The connections and the token of one service-account key. */
export class Session {
  readonly #endpoint: string;
  readonly #http: HttpClient;
  /** Its token is undefined with STACKIT_NO_AUTH. */
  readonly #login: Login<Token | undefined>;

  constructor(runtime: Runtime, key: ServiceAccountKey | undefined) {
    const { STACKIT_NO_AUTH: noAuth } = runtime.env;
    this.#endpoint = endpointOf(runtime.env).value;
    this.#http = runtime.createHttpClient({});
    this.#login = new Login(runtime.clock, {
      logIn: async () => (noAuth === "true" ? undefined : logIn(runtime, this.#http, requireKey(key))),
      usableMs: (token) => (token ? Math.max(token.lifetimeMs - RENEW_EARLY_MS, token.lifetimeMs / 2) : 0),
      isStatic: noAuth === "true",
    });
  }

  /**
   * Returns the validated response, or throws a StackitError. Only a POST is never retried, because it could act twice.
   */
  request<T>({ action, method, path, query, json, answer }: ApiRequest<T>, signal: AbortSignal): Promise<T> {
    return this.#login.use(signal, async (token) => {
      const headers = token && { authorization: `Bearer ${token.value}` };
      const request = { service: "iaas", lane: laneOf(path), method, url: this.#endpoint + path, query, json, headers };
      const response = await this.#http.send({ ...request, repeatable: method !== "POST" }, signal);
      const checked = answer.safeParse(parseJson(response.text));
      if (response.status < 300 && checked.success) return checked.data;
      throw new StackitError(action, response, token?.value);
    });
  }

  close(): void {
    this.#http.close();
  }
}
