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
 * The control cluster. The official client builds, authenticates and reads each request. The driver's HTTP client
 * carries it, since the official one opens a connection for each, and has no retry, deadline or bound.
 */
export class Connection {
  readonly #runtime: Runtime;
  readonly #clients: Pool<HttpClient>;
  /** Read at the first request: a status must be answered without one. */
  #control: { config: KubeConfig; server: string } | undefined;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#clients = createPool(runtime.clock);
  }

  /** For one request. `action` completes "could not …". */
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
    // The client leaves a token file's last newline in the header.
    const headers = Object.entries(request.getHeaders()).map(([name, value]) => [name.toLowerCase(), value.trim()]);
    const response = await this.#clients.use(fingerprint(tls), open, (http) =>
      http.send(
        {
          service: "kubernetes",
          // A write can hang in an admission webhook, which no read passes.
          lane: request.getHttpMethod() === "GET" ? "reads" : "writes",
          method: request.getHttpMethod() as Method,
          url: request.getUrl(),
          headers: Object.fromEntries(headers),
          body: request.getBody()?.toString(),
          // A create is by name, and every other write names the UID that it is meant for.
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
