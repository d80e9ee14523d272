/** The driver and the OpenStack simulator in one process, with no socket between them and a clock that never waits. */
import { assert, expect, onTestFinished } from "vitest";
import { providers } from "../../src/cli/registry.js";
import type { TestClass } from "../../src/conformance/harness.js";
import { requestFor } from "../../src/conformance/requests.js";
import { createTestClock } from "../../src/conformance/test-clock.js";
import { createDriver, type DriverOptions } from "../../src/driver/driver.js";
import type { Machine } from "../../src/driver/generated/mcm/driver/v1/driver.js";
import type { DriverError } from "../../src/kit/errors.js";
import { openstack } from "../../src/providers/openstack/entry.js";
import { attachVolume, detachVolume } from "../../src/simulators/openstack/cinder/volumes.js";
import { startOpenStackSimulator } from "../../src/simulators/openstack/simulator.js";
import { MINUTE } from "../../src/support/clock.js";
import { type Transport, TransportError } from "../../src/support/http/types.js";
import { parseJson } from "../../src/support/json.js";
import { startProvider } from "./bare-provider.js";
import { captureLog } from "./stub-provider.js";

export const CLUSTER = "kubernetes.io-cluster-shoot--garden--demo";
export const ROLE = "kubernetes.io-role-node";
export const MARKS = { [CLUSTER]: "1", [ROLE]: "1" };

/** Laid over the simulator's sample class, which has a typed root volume and one subnet. Undefined removes a field. */
export interface ClassChanges {
  name?: string;
  namespace?: string;
  zone?: string;
  annotations?: Record<string, string>;
  spec?: Record<string, unknown>;
  tags?: Record<string, unknown>;
  secret?: Record<string, string | undefined>;
}

export interface SentRequest {
  /** Such as `POST /compute/v2.1/servers`, with the decoded query. */
  line: string;
  headers: Record<string, string>;
  json: unknown;
  timeoutMs: number;
}

export type Rig = Awaited<ReturnType<typeof startRig>>;
export type Pool = ReturnType<Rig["pool"]>;
type Who = string | Partial<Machine>;

export async function startRig(options: Partial<DriverOptions> = {}) {
  const clock = createTestClock();
  const cloud = await startOpenStackSimulator({ clock });
  const { log, lines } = captureLog();
  const sent: SentRequest[] = [];

  const transport: Transport = {
    async exchange(request) {
      const { method, url, headers, body, timeoutMs } = request;
      const line = `${method} ${decodeURIComponent(url.pathname + url.search)}`;
      sent.push({ line, headers, timeoutMs, json: parseJson(String(body)) });
      const response = await cloud.fetch(new Request(url, { method, headers, body })).catch(() => {
        throw new TransportError("lost", request, "the connection broke before the answer");
      });
      const { status, statusText } = response;
      return { status, statusText, headers: Object.fromEntries(response.headers), text: await response.text() };
    },
    close() {},
  };
  const start = () => createDriver({ providers, log, clock, env: {}, connect: () => transport, ...options });
  let driver = start();
  const bare = await startProvider(openstack, clock, () => transport, log);
  onTestFinished(async () => {
    await driver.close();
    await bare.close();
    await cloud.close();
  });

  function pool({ name, namespace, zone, annotations, spec, tags, secret }: ClassChanges = {}) {
    const sample = cloud.sampleClass();
    const base = sample.providerSpec.spec;
    const machineClass: TestClass = {
      ...sample,
      name,
      namespace,
      annotations,
      zone: zone ?? sample.zone,
      providerSpec: { ...sample.providerSpec, spec: { ...base, tags: { ...base.tags, ...tags }, ...spec } },
      secret: JSON.parse(JSON.stringify({ ...sample.secret, ...secret })),
    };
    return {
      machineClass,
      /** For `rig.provider`. */
      call: (machine: string) => bare.callFor(machine, machineClass),
      create: (who: Who) => driver.createMachine(requestFor(machineClass, who)),
      status: (who: Who) => driver.getMachineStatus(requestFor(machineClass, who)),
      delete: (name: string, providerId = "") => driver.deleteMachine(requestFor(machineClass, { name, providerId })),
      /** As the controller calls for a Machine of its own. `delete` has no UID, as the collector's and a person's. */
      deleteOwn: (name: string, providerId = "") =>
        driver.deleteMachine(requestFor(machineClass, { name, providerId, uid: "uid" })),
      /** One pass of the orphan collector, when no Machine exists. */
      async sweep() {
        for (const { name, providerId } of await this.list()) await this.delete(name, providerId);
      },
      /** Leaves what a create keeps that found no host. */
      async refuse(name: string) {
        cloud.capacity("full");
        expect((await failureOf(this.create(name))).message).toContain("kept for the next attempt");
        cloud.capacity("free");
        clock.advance(10 * MINUTE);
      },
      list: async () => (await driver.listMachines(requestFor(machineClass))).machines,
      check: () => driver.checkClass(requestFor(machineClass)),
    };
  }

  return {
    clock,
    cloud,
    env: cloud.env,
    /** All that the driver logged. */
    lines,
    pool,
    driver: () => driver,
    /** A provider of its own on the same cloud, with no driver and so no hold in front of it. */
    provider: bare.calls,
    /** A second one, which the test must close. */
    startDriver: start,
    async restart() {
      await driver.close();
      driver = start();
    },
    /** The driver's requests so far, oldest first. */
    sent: (pattern = /./) => sent.filter(({ line }) => pattern.test(line)),
    /** Those that can change a resource. */
    writes: () => sent.map(({ line }) => line).filter((line) => !/^GET |auth\/tokens/.test(line)),
    forgetRequests: () => void sent.splice(0),
    servers: () => [...cloud.state().servers.values()],
    volumes: () => [...cloud.state().volumes.values()],
    ports: () => [...cloud.state().ports.values()],
    /** Gives the next requests that match to `answer`, which may pass them on. Replaces any earlier such rule. */
    on(pattern: RegExp, answer: (pass: () => Promise<Response>) => Response | Promise<Response>, times = Infinity) {
      let left = times;
      cloud.intercept((request, pass) => {
        const { pathname, search } = new URL(request.url);
        return pattern.test(`${request.method} ${pathname}${search}`) && left-- > 0 ? answer(pass) : pass();
      });
    },
  };
}

/** The error of a call that must fail. */
export function failureOf(call: Promise<unknown>): Promise<DriverError> {
  return call.then(
    () => expect.unreachable("the call succeeded"),
    (error) => error,
  );
}

/** Somebody runs a server of their own on the first volume. */
export function bootByHand({ cloud, clock, volumes }: Rig) {
  const [volume] = volumes();
  assert(volume);
  attachVolume(cloud.state(), volume, "a server of somebody's");
  clock.advance(3 * MINUTE);
  detachVolume(cloud.state(), volume);
}

export const NOTHING = { servers: 0, volumes: 0, ports: 0 };
export const ONE_OF_EACH = { servers: 1, volumes: 1, ports: 1 };

/** An error in Nova's and Cinder's envelope. */
export function novaError(code: number, kind: string, message: string): () => Response {
  return () => Response.json({ [kind]: { code, message } }, { status: code });
}

export function neutronError(status: number, type: string, message: string): () => Response {
  return () => Response.json({ NeutronError: { type, message, detail: "" } }, { status });
}

export const CREATE_SERVER = /^POST .*\/servers$/;
