import type { Agent } from "node:https";
import {
  AuthorizationV1Api,
  type Configuration,
  createConfiguration,
  type KubeConfig,
  type RequestContext,
  ResponseContext,
  SelfDecodingBody,
  ServerConfiguration,
  type V1ResourceAttributes,
  wrapHttpLibrary,
} from "@kubernetes/client-node";
import type { Runtime } from "../../../kit/index.js";
import { fingerprint } from "../../../support/fingerprint.js";
import type { HttpClient } from "../../../support/http/client.js";
import type { Method } from "../../../support/http/types.js";
import { parseJson, valueAt } from "../../../support/json.js";
import { createPool, type Pool } from "../../../support/pool.js";
import { KubernetesError } from "../errors.js";
import { loadControlKubeconfig } from "./kubeconfig.js";

/**
 * The connection to the control cluster, which holds the Machine objects. The official Kubernetes client builds and
 * authenticates each request, and parses the response. The driver's HTTP client sends it, because the official one
 * opens a connection for each request, and has no retries, deadline or concurrency limit.
 */
export class Connection {
  readonly #runtime: Runtime;
  readonly #clients: Pool<HttpClient>;
  /** The kubeconfig is loaded at the first request, because a status call must also work without one. */
  #control: { config: KubeConfig; server: string } | undefined;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#clients = createPool(runtime.clock);
  }

  /** Returns the client configuration for one request. `action` completes "could not …". */
  configuration(action: string, signal: AbortSignal): Configuration {
    this.#control ??= loadControlKubeconfig(this.#runtime.env);
    return createConfiguration({
      baseServer: new ServerConfiguration(this.#control.server, {}),
      authMethods: { default: this.#control.config },
      httpApi: wrapHttpLibrary({ send: (request) => this.#send(request, action, signal) }),
    });
  }

  async may(resourceAttributes: V1ResourceAttributes, signal: AbortSignal): Promise<boolean> {
    const api = new AuthorizationV1Api(this.configuration("ask for the driver's rights", signal));
    return (
      (await api.createSelfSubjectAccessReview({ body: { spec: { resourceAttributes } } })).status?.allowed === true
    );
  }

  close(): Promise<void> {
    return this.#clients.close();
  }

  async #send(request: RequestContext, action: string, signal: AbortSignal): Promise<ResponseContext> {
    const { ca, cert, key, rejectUnauthorized } = (request.getAgent() as Agent).options;
    const tls = {
      ca: ca?.toString(),
      cert: cert?.toString(),
      key: key?.toString(),
      insecure: rejectUnauthorized === false,
    };
    const open = (): HttpClient => this.#runtime.createHttpClient(tls);
    // Trim the values, because the client leaves a token file's trailing newline in the header.
    const headers = Object.entries(request.getHeaders()).map(([name, value]) => [name.toLowerCase(), value.trim()]);
    const response = await this.#clients.use(fingerprint(tls), open, (http) =>
      http.send(
        {
          service: "kubernetes",
          // Writes get their own limit on concurrent requests: they can hang in an admission webhook, which reads
          // bypass.
          lane: request.getHttpMethod() === "GET" ? "reads" : "writes",
          method: request.getHttpMethod() as Method,
          url: request.getUrl(),
          headers: Object.fromEntries(headers),
          body: request.getBody()?.toString(),
          // Every request is safe to repeat: a create has a fixed name, and every other write names its object's UID.
          repeatable: true,
        },
        signal,
      ),
    );
    const isObject = typeof valueAt(parseJson(response.text), "kind") === "string";
    if (response.status >= 300 || !isObject) throw new KubernetesError(action, response);
    const body = new SelfDecodingBody(Promise.resolve(Buffer.from(response.text)));
    return new ResponseContext(response.status, { "content-type": "application/json" }, body);
  }
}
