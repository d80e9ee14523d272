import { randomUUID } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import { requestFor } from "../../src/conformance/requests.js";
import { createTestClock } from "../../src/conformance/test-clock.js";
import { createDriver } from "../../src/driver/driver.js";
import { external } from "../../src/providers/external/entry.js";
import type { TlsOptions, WireRequest } from "../../src/support/http/types.js";
import type { KubeObject } from "../e2e/support/kube.js";

type Reply = [status: number, body: unknown, headers?: Record<string, string>];

export const KUBECONFIG = `
current-context: control
contexts: [{ name: control, context: { cluster: control, user: driver } }]
clusters: [{ name: control, cluster: { server: "https://127.0.0.1:1", certificate-authority-data: ${btoa("the CA")} } }]
users: [{ name: driver, user: { token: hunter2-token } }]
`;

export function refusal(code: number, message: string, kind = "secrets"): Reply {
  return [code, { kind: "Status", code, message, details: { kind } }];
}

/** A driver with no socket, before just enough of an API server. test/e2e runs it on the real one. */
export async function startRig({ kubeconfig = KUBECONFIG, env = {} } = {}) {
  const folder = await mkdtemp(join(tmpdir(), "external-"));
  await writeFile(join(folder, "kubeconfig"), kubeconfig);
  const secrets = new Map<string, KubeObject>();
  /** The annotations that the driver has written on m-1. */
  const written: Record<string, string> = {};
  const sent: (WireRequest & { tls: TlsOptions })[] = [];
  let interceptor: ((request: WireRequest) => Reply | undefined | Promise<undefined>) | undefined;

  const driver = createDriver({
    providers: [external],
    clock: createTestClock(),
    log: pino({ level: "silent" }),
    env: { MCM_DRIVER_CONTROL_KUBECONFIG: join(folder, "kubeconfig"), ...env },
    connect: (tls) => ({
      close() {},
      async exchange(request) {
        sent.push({ ...request, tls });
        const [status, body, headers = {}] =
          (await interceptor?.(request)) ??
          (request.url.pathname.includes("/machines/") ? serveMachine(written, request) : serve(secrets, request));
        return { status, statusText: "", headers, text: JSON.stringify(body) };
      },
    }),
  });
  onTestFinished(async () => {
    await driver.close();
    await rm(folder, { recursive: true });
  });

  const secret = { userData: "join me", password: "not for the service" };
  const machineClass = { provider: "external", zone: "", providerSpec: { rack: 7 }, secret };
  return {
    driver,
    folder,
    secrets,
    written,
    sent,
    machineClass,
    intercept(next: typeof interceptor) {
      interceptor = next;
    },
    /** A call for Machine m-1, with the service's annotations by their short names. */
    call(answer: Record<string, string> = {}, machine: object = {}, ofClass: object = {}) {
      const entries = Object.entries(answer).map(([key, value]) => [`external.mcm-driver/${key}`, value]);
      const annotations = Object.fromEntries(entries);
      return requestFor({ ...machineClass, ...ofClass }, { name: "m-1", uid: "uid-1", annotations, ...machine });
    },
    /** The request of m-1. */
    request: () => secrets.get("default.m-1") as KubeObject,
  };
}

function serveMachine(annotations: Record<string, string>, { body }: WireRequest): Reply {
  Object.assign(annotations, JSON.parse(String(body ?? "{}")).metadata?.annotations);
  return [200, { kind: "Machine", metadata: { annotations } }];
}

/** A JSON merge patch. */
function merge(target: KubeObject, patch: KubeObject) {
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete target[key];
    else if (typeof value === "object" && target[key]) merge(target[key], value);
    else target[key] = value;
  }
}

function serve(secrets: Map<string, KubeObject>, { method, url, body: text }: WireRequest): Reply {
  const body = JSON.parse(String(text ?? "{}"));
  if (url.pathname.endsWith("reviews")) return [201, { kind: "SelfSubjectAccessReview", status: { allowed: true } }];
  const name = url.pathname.split("/")[6];
  if (method === "GET" && !name) {
    const [key, value] = url.searchParams.get("labelSelector")?.split("=") ?? [];
    const all = [...secrets.values()].filter(({ metadata }) => metadata.labels[key] === value);
    const from = Number(url.searchParams.get("continue"));
    const to = from + Number(url.searchParams.get("limit") ?? all.length);
    const metadata = to < all.length ? { continue: String(to) } : {};
    return [200, { kind: "SecretList", metadata, items: all.slice(from, to) }];
  }
  if (method === "POST") {
    const created = {
      ...body,
      kind: "Secret",
      metadata: { ...body.metadata, uid: randomUUID(), resourceVersion: "1" },
    };
    if (!url.searchParams.has("dryRun")) secrets.set(created.metadata.name, created);
    return [201, created];
  }

  const secret = secrets.get(name);
  if (!secret) return refusal(404, `secrets "${name}" not found`);
  const { uid = secret.metadata.uid, resourceVersion = secret.metadata.resourceVersion } = {
    ...body.preconditions,
    ...body.metadata,
  };
  if (uid !== secret.metadata.uid || resourceVersion !== secret.metadata.resourceVersion) {
    return refusal(409, "the object has been modified");
  }
  if (method === "PATCH") merge(secret, body);
  if (method === "DELETE" && secret.metadata.finalizers) secret.metadata.deletionTimestamp = "2030-01-01T00:00:00Z";
  else if (method === "DELETE") secrets.delete(name);
  return [200, secret];
}
