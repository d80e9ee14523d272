/** What the clients for Nova, Neutron and Cinder share: the token, the error format, validated responses and paging. */
import * as z from "zod";
import { DriverError, type Login, readPages } from "../../../kit/index.js";
import type { HttpClient, Query } from "../../../support/http/client.js";
import { type Method, TransportError } from "../../../support/http/types.js";
import { parseJson, valueAt } from "../../../support/json.js";
import { asOvertaken, ignoreGone, isGatewayPage, isTransient, OpenStackError } from "../errors.js";
import { findEndpoint, requireEndpoint, type ServiceName } from "./catalog.js";
import type { Token } from "./keystone.js";

/**
 * The maximum number of values in one filter. Even with names of 255 characters, the URL stays under the usual 8 KiB.
 */
export const BATCH_LIMIT = 25;

export const namedSchema = z.object({ id: z.string(), name: z.string().nullish() });
export type Named = z.output<typeof namedSchema>;

const linksSchema = z.array(z.object({ rel: z.string(), href: z.string() })).nullish();

export interface Request {
  /** The action, for error messages. It completes "could not …". */
  what: string;
  /** Default GET. */
  method?: Method;
  /**
   * Whether to send the request again after a transient error. Default: yes, except for a POST, which could act twice.
   */
  repeatable?: boolean;
  path: string;
  query?: Query;
  json?: unknown;
  microversion?: string | undefined;
  headers?: Record<string, string>;
  /** A value in `json` that must be redacted from error messages. */
  secret?: string;
}

export interface ServiceOptions {
  name: ServiceName;
  region: string;
  http: HttpClient;
  login: Login<Token>;
}

export class Service {
  readonly #options: ServiceOptions;

  constructor(options: ServiceOptions) {
    this.#options = options;
  }

  async isInCatalog(signal: AbortSignal): Promise<boolean> {
    const { login, name, region } = this.#options;
    return findEndpoint((await login.token(signal)).catalog, name, region) !== undefined;
  }

  /** Returns the ID of the credentials' own project. A user with the role `admin` can see other projects too. */
  async projectID(signal: AbortSignal): Promise<string> {
    return (await this.#options.login.token(signal)).project.id;
  }

  /** Sends the request, and returns the parsed body of the response. */
  send(request: Request, signal: AbortSignal): Promise<unknown> {
    const { name: service, region, http, login } = this.#options;
    const { what, method = "GET", repeatable = method !== "POST", path, query, json, microversion } = request;
    return login.use(signal, async ({ value, catalog }) => {
      const url = `${requireEndpoint(catalog, service, region)}${path}`;
      const headers = {
        ...request.headers,
        "x-auth-token": value,
        ...(microversion && { "openstack-api-version": microversion }),
      };
      const sent = { service, method, url, query, json, headers, repeatable, isTransient };
      const response = await http.send(sent, signal).catch((caught) => {
        if (!(caught instanceof TransportError)) throw caught;
        throw DriverError.from(caught).with({ message: `could not ${what}: ${caught.message}` });
      });
      if (response.status < 300 && !isGatewayPage(response)) return parseJson(response.text);
      throw new OpenStackError(what, response, value, request.secret);
    });
  }

  /** Sends the request, and returns the validated value under `key` in the response. */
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

  /**
   * Reads only the first page, for a filter so wide that the list could be long. A missing item is known to be absent
   * only if `isWhole` is true.
   */
  async firstPage<T>(
    request: Request,
    key: string,
    schema: z.ZodType<T>,
    signal: AbortSignal,
  ): Promise<{ items: T[]; isWhole: boolean }> {
    const { items, link } = pageIn(await this.send(request, signal), request, key, schema);
    return { items, isWhole: link === undefined };
  }

  /**
   * Reads every page. It takes only the marker from a `next` link, because the link's host is often an internal one,
   * and following the link would send our token there.
   */
  list<T>(
    request: Request,
    key: string,
    schema: z.ZodType<T>,
    signal: AbortSignal,
    keep: (item: T) => boolean = (): boolean => true,
  ): Promise<T[]> {
    const markers = new Set<string | undefined>();
    return readPages(request.what, async (marker) => {
      markers.add(marker);
      const answer = this.send({ ...request, query: { ...request.query, marker } }, signal);
      const page = pageIn(await (marker ? answer.catch(asOvertaken) : answer), request, key, schema);
      const items = page.items.filter(keep);
      if (page.link === undefined) return { items };
      const next = new URLSearchParams(page.link.split("?")[1]).get("marker");
      if (next && !markers.has(next)) return { items, next };
      throw new DriverError("Internal", `could not ${request.what}: a page's link does not lead to a further page`);
    });
  }
}

function pageIn<T>(
  body: unknown,
  request: Request,
  key: string,
  schema: z.ZodType<T>,
): { items: T[]; link: string | undefined } {
  const links = shaped(request, valueAt(body, `${key}_links`), linksSchema);
  return {
    items: shaped(request, valueAt(body, key), z.array(schema)),
    link: links?.find(({ rel }) => rel === "next")?.href,
  };
}

function shaped<T>(request: Request, value: unknown, schema: z.ZodType<T>): T {
  const result = schema.safeParse(value);
  if (!result.success) throw unreadable(request);
  return result.data;
}

function unreadable({ what }: Request): DriverError {
  return new DriverError("Unavailable", `could not ${what}: the answer is not OpenStack's`, { outcomeUnknown: true });
}
