/** A typed client of ToyCloud's API. The driver's HTTP client brings retries, proxies, TLS and metrics. */
import { AnswerError, type HttpClient, type HttpRequest, type Runtime, type Verdict } from "mcm-driver/kit";
import * as z from "zod";

const resource = z.object({ id: z.string(), name: z.string(), tags: z.record(z.string(), z.string()) });
export const server = resource.extend({ diskId: z.string(), state: z.enum(["building", "running"]) });
export const disk = resource.extend({
  image: z.string(),
  sizeGiB: z.number(),
  serverId: z.string().optional(),
  used: z.boolean(),
});
export type Resource = z.infer<typeof resource>;
export type Server = z.infer<typeof server>;
export type Disk = z.infer<typeof disk>;

const failure = z.object({ error: z.object({ code: z.string(), message: z.string() }) });

/** Where capacity is counted. A real cloud has several scopes, such as "zone a" or "project 7". */
export const SCOPE = "the account";

/** The cloud's error codes that mean a capacity shortage. For any other, the HTTP status decides. */
const SHORTAGES: Record<string, Verdict> = {
  no_capacity: [{ resource: "hosts", scope: SCOPE }],
  disk_quota: [{ resource: "volumes", scope: SCOPE, amount: 1 }],
};

/** The cloud itself says that the resource does not exist. A 404 from a proxy is not this. */
class Gone extends AnswerError {}

export function unlessGone(caught: unknown): undefined {
  if (!(caught instanceof Gone)) throw caught;
}

export class Api {
  readonly #http: HttpClient;
  readonly #url: string;
  readonly #token: string;

  constructor(runtime: Runtime, { url, token }: { url: string; token: string }) {
    this.#http = runtime.createHttpClient({});
    this.#url = url.replace(/\/$/, "");
    this.#token = token;
  }

  /** An answer that does not fit `shape`, such as a maintenance page, is an error and never an empty result. */
  async send<T>(
    signal: AbortSignal,
    method: HttpRequest["method"],
    at: string,
    shape: z.ZodType<T>,
    json?: object,
  ): Promise<T> {
    const headers = { authorization: `Bearer ${this.#token}` };
    const response = await this.#http.send({ service: "api", method, url: this.#url + at, headers, json }, signal);
    const body = response.headers["content-type"] === "application/json" ? JSON.parse(response.text) : undefined;
    const answer = shape.safeParse(body);
    if (response.status === 200 && answer.success) return answer.data;

    const { code = "", message: reason } = failure.safeParse(body).data?.error ?? {};
    const reading = {
      cloud: "ToyCloud",
      reason,
      requestID: response.headers["x-request-id"],
      verdict: SHORTAGES[code],
    };
    throw new (code === "not_found" ? Gone : AnswerError)(`${method} ${at}`, response, reading);
  }

  close(): void {
    this.#http.close();
  }
}
