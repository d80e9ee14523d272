/** What Nova, Neutron and Cinder have in common: the token, the error format, typed answers and paging. */
import { z } from "zod";
import { DriverError } from "../../../driver/errors.js";
import { type HttpClient, isServerFault, type Query } from "../../../support/http/client.js";
import { type HttpResponse, type Method, TransportError } from "../../../support/http/types.js";
import { parseJson, valueAt } from "../../../support/json.js";
import { asOvertaken, isGone, LostAnswer, refusalOf } from "../errors.js";
import { findEndpoint, requireEndpoint, type ServiceName } from "./catalog.js";
import type { Keystone, Login } from "./keystone.js";

/** The most keys in one filter. With names of 255 characters, the URL stays under the 8 KiB that servers take. */
export const BATCH_LIMIT = 25;

export const namedSchema = z.object({ id: z.string(), name: z.string().nullish() });
export type Named = z.output<typeof namedSchema>;

const linksSchema = z.array(z.object({ rel: z.string(), href: z.string() })).nullish();

export interface Request {
  /** Completes "could not …". */
  what: string;
  /** Default GET. */
  method?: Method;
  /** Whether it is sent again after a passing fault. Default: unless it is a POST, which can do harm twice. */
  repeatable?: boolean;
  path: string;
  query?: Query;
  json?: unknown;
  microversion?: string | undefined;
  headers?: Record<string, string>;
  /** A value in `json` that no error may repeat. */
  secret?: string;
}

export interface ServiceOptions {
  name: ServiceName;
  region: string;
  http: HttpClient;
  keystone: Keystone;
}

export function isPassingFault(response: HttpResponse): boolean {
  return isServerFault(response) || isGatewayPage(response);
}

/** A gateway that is restarting can answer 200 with a page of its own. Only a service's 202 comes with plain text. */
function isGatewayPage({ status, text }: HttpResponse): boolean {
  return status === 200 && /^\s*[^\s{]/.test(text);
}

export class Service {
  readonly #options: ServiceOptions;

  constructor(options: ServiceOptions) {
    this.#options = options;
  }

  async isInCatalog(signal: AbortSignal): Promise<boolean> {
    const { keystone, name, region } = this.#options;
    return findEndpoint((await keystone.login(signal)).catalog, name, region) !== undefined;
  }

  /** The login's own project. The role `admin` reaches others too. */
  async projectID(signal: AbortSignal): Promise<string> {
    return (await this.#options.keystone.login(signal)).project.id;
  }

  /** The answer's body. A POST whose outcome is unknown throws LostAnswer. */
  async send(request: Request, signal: AbortSignal): Promise<unknown> {
    const { keystone } = this.#options;
    let login = await keystone.login(signal);
    let response = await this.#exchange(request, login, signal);
    if (response.status === 401) {
      keystone.expire(login);
      login = await keystone.login(signal);
      response = await this.#exchange(request, login, signal);
    }
    if (isGatewayPage(response)) throw unreadable(request);
    if (response.status < 300) return parseJson(response.text);
    const refusal = refusalOf(request.what, response, [login.token, request.secret ?? ""]);
    throw request.method === "POST" && isServerFault(response)
      ? new LostAnswer(refusal.code, refusal.message)
      : refusal;
  }

  /** The value under `key` in the answer. */
  async read<T>(request: Request, key: string, schema: z.ZodType<T>, signal: AbortSignal): Promise<T> {
    return shaped(request, valueAt(await this.send(request, signal), key), schema);
  }

  /** Like `read`, but undefined when the service says that there is no such thing. */
  find<T>(request: Request, key: string, schema: z.ZodType<T>, signal: AbortSignal): Promise<T | undefined> {
    return this.read(request, key, schema, signal).catch(ignoreGone);
  }

  async update(request: Omit<Request, "method">, signal: AbortSignal): Promise<void> {
    await this.send({ ...request, method: "PUT" }, signal).catch(asOvertaken);
  }

  async remove(request: Omit<Request, "method">, signal: AbortSignal): Promise<void> {
    await this.send({ ...request, method: "DELETE" }, signal).catch(ignoreGone);
  }

  /** Every page. Of a next link only the marker is used: its host is often an internal one, and would get the token. */
  async list<T>(request: Request, key: string, schema: z.ZodType<T>, signal: AbortSignal): Promise<T[]> {
    const items: T[] = [];
    const markers = new Set<string | undefined>();
    for (let marker: string | undefined; !markers.has(marker); ) {
      markers.add(marker);
      const answer = this.send({ ...request, query: { ...request.query, marker } }, signal);
      const body = await (marker ? answer.catch(asOvertaken) : answer);
      const page = valueAt(body, key);
      if (!Array.isArray(page)) throw unreadable(request);
      for (const item of page) items.push(shaped(request, item, schema));
      const next = shaped(request, valueAt(body, `${key}_links`), linksSchema)?.find(({ rel }) => rel === "next");
      if (!next) return items;
      marker = new URLSearchParams(next.href.split("?")[1]).get("marker") ?? undefined;
    }
    throw new DriverError("Internal", `could not ${request.what}: a page's link does not lead to a further page`);
  }

  async #exchange(request: Request, { token, catalog }: Login, signal: AbortSignal): Promise<HttpResponse> {
    const { name: service, region, http } = this.#options;
    const { what, method = "GET", path, query, json, microversion } = request;
    const url = `${requireEndpoint(catalog, service, region)}${path}`;
    const headers = {
      ...request.headers,
      "x-auth-token": token,
      ...(microversion && { "openstack-api-version": microversion }),
    };
    const { repeatable = method !== "POST" } = request;
    try {
      const sent = { service, method, url, query, json, headers, repeatable };
      return await http.send({ ...sent, isTransient: isPassingFault }, signal);
    } catch (caught) {
      if (!(caught instanceof TransportError)) throw caught;
      const kind = caught.failure === "lost" && !repeatable ? LostAnswer : DriverError;
      throw new kind(DriverError.from(caught).code, `could not ${what}: ${caught.message}`);
    }
  }
}

export function ignoreGone(caught: unknown): undefined {
  if (!isGone(caught)) throw caught;
}

function shaped<T>(request: Request, value: unknown, schema: z.ZodType<T>): T {
  const result = schema.safeParse(value);
  if (!result.success) throw unreadable(request);
  return result.data;
}

function unreadable({ what, method }: Request): DriverError {
  const kind = method === "POST" ? LostAnswer : DriverError;
  return new kind("Unavailable", `could not ${what}: the answer is not in OpenStack's format`);
}
