/** The real API server, with the example as the service. test/e2e runs it, since it needs the Kubernetes lab. */
import { once } from "node:events";
import { rm, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { connect } from "node:tls";
import type { Backend, CloudObject, Harness, HarnessOptions } from "../../src/conformance/harness.js";
import external from "../../src/providers/external/module.js";
import { RELEASE, renderChart } from "../e2e/support/cluster.js";
import { type KubeObject, MACHINE_API } from "../e2e/support/kube.js";
import { uniqueName } from "../e2e/support/machines.js";
import { waitFor } from "../e2e/support/processes.js";
import { openSite } from "../e2e/support/site.js";
import { openService } from "../external/service.js";

const PROVIDER_ID = "external.mcm-driver/provider-id";
const ERROR_CODE = "external.mcm-driver/error-code";

type Stage = Awaited<ReturnType<typeof openStage>>;

/**
 * What all cases share: one namespace of requests, one service, and the chart's rights for the driver.
 * `root` is the checkout whose example is the service.
 */
export async function openStage(command: string, root?: string) {
  const namespace = uniqueName("requests");
  const site = await openSite({
    name: "external",
    command,
    kubelet: false,
    values: () => ({ external: { namespace } }),
  });
  const service = await openService(site.adminKubeconfig, namespace, root);
  service.start();
  // The fault proxy speaks plain HTTP.
  const { hostname: host, port } = new URL(site.kube.server);
  const tunnel = createServer({ noDelay: true }, (socket) => {
    const secure = connect({ host, port: Number(port), ca: site.kube.ca }).setNoDelay();
    pipeline(socket, secure, socket, () => socket.destroy());
  });
  await once(tunnel.listen(0, "127.0.0.1"), "listening");
  return {
    site,
    service,
    namespace,
    controlRbac: (await renderChart(site.namespace)).filter(
      ({ kind, metadata }) => kind.startsWith("Role") && metadata.name === RELEASE,
    ),
    url: `http://127.0.0.1:${(tunnel.address() as AddressInfo).port}`,
    async close() {
      tunnel.close();
      await Promise.all([service.close(), site.close()]);
    },
  };
}

export function externalBackend(stage: () => Stage): Backend {
  return {
    name: "external service",
    provider: external,
    kind: "service",
    lacks: {
      blockingCalls: "the answer comes with the Machine of a later call",
      cloudStatus: "the protocol has no way to ask the service",
      hold: "an attempt costs the service nothing",
      leftovers: "the service turns every request into an instance, whatever becomes of the driver",
      logins: "the kubeconfig's token is sent as it is",
      expireLogins: "the kubeconfig's token is sent as it is",
      sharedPolls: "it neither looks up nor polls",
      unresolvable: "only the service knows what a class names",
      wrongCredentials: "a class has no credentials",
      plantDuplicate: "a Secret's name is unique",
      otherPlace: "a class names no place, and the case of another namespace has a login that sees both",
      rename: "a Secret cannot be renamed",
      attachPersistentVolume: "the driver knows no volumes",
      attachForeignDisk: "the driver knows no volumes",
    },
    parts: ["instance", "request"],
    keptInShortage: ["request"],
    shortageReason: /no host is free/,
    shortages: [],
    classify: ({ method }) => (method === "GET" ? "read" : "write"),
    refusal: (_request, message, requestID) => ({
      status: 400,
      headers: { "content-type": "application/json", "audit-id": requestID },
      body: JSON.stringify({ kind: "Status", apiVersion: "v1", status: "Failure", reason: "BadRequest", message }),
    }),
    start: (options) => startHarness(stage(), options),
  };
}

async function startHarness(
  { site, service, namespace, url, controlRbac }: Stage,
  { expose }: HarnessOptions,
): Promise<Harness> {
  const clusters = [uniqueName("cluster"), uniqueName("cluster")] as const;
  const isOurs = (name: string) => clusters.some((cluster) => name.startsWith(`${cluster}.`));
  const requests = site.kube.in(namespace);
  for (const name of clusters) {
    await site.kube.create({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
    // The chart's rights on Machines, which it grants in its own namespace.
    for (const object of controlRbac)
      await site.kube.create({ ...object, metadata: { name: RELEASE, namespace: name } });
  }

  const kubeconfig = join(site.folder, clusters[0]);
  const config = JSON.parse(site.kube.as(site.token).kubeconfig());
  // The official client speaks plain HTTP only with this flag.
  config.clusters[0].cluster = { server: await expose(url), "insecure-skip-tls-verify": true };
  await writeFile(kubeconfig, JSON.stringify(config));
  const machineClass = {
    provider: "external",
    namespace: clusters[0],
    zone: "rack-1",
    providerSpec: { size: "small" },
    secret: { userData: "#!/bin/sh\njoin --token=abcdef.0123456789abcdef\n" },
    env: { MCM_DRIVER_CONTROL_KUBECONFIG: kubeconfig, MCM_DRIVER_EXTERNAL_NAMESPACE: namespace },
  };
  let stalled = false;

  return {
    machineClass,
    otherCluster: { ...machineClass, namespace: clusters[1] },
    invalidSpec: { tags: "small" },
    confidential: [site.token],
    async admit({ name, namespace }) {
      const spec = { class: { kind: "MachineClass", name: "pool-a" } };
      await site.kube.create({ apiVersion: MACHINE_API, kind: "Machine", metadata: { name, namespace }, spec });
    },
    async current({ name, namespace }) {
      const { uid, annotations = {} } = ((await site.kube.in(namespace).get("Machine", name)) as KubeObject).metadata;
      return { uid, annotations };
    },
    async resources() {
      const secrets = (await requests.list("Secret")).filter(({ metadata }) => isOurs(metadata.name));
      return [...(await service.instances()).filter(isOurs).map(instanceResource), ...secrets.map(requestResource)];
    },
    async setCapacity(state) {
      await service.setCapacity(state);
      if (state === "full") return;
      await waitFor("the service to notice its room", async () => {
        const answers = (await site.kube.in(clusters[0]).list("Machine")).map(({ metadata }) => metadata.annotations);
        return answers.every((answer) => !answer?.[ERROR_CODE] || answer[PROVIDER_ID]);
      });
    },
    removeServer: ({ id }) => rm(join(service.folder, id)),
    async stall() {
      stalled = true;
      await service.stop();
    },
    async plantStranger(machine) {
      const name = `${clusters[0]}.${machine}`;
      await requests.create({ apiVersion: "v1", kind: "Secret", metadata: { name } });
      await writeFile(join(service.folder, `${name}_stranger`), "");
    },
    async plantCopy({ machine }, copy) {
      const { metadata, ...request } = (await requests.get("Secret", `${clusters[0]}.${machine}`)) as KubeObject;
      const { labels, annotations } = metadata;
      const name = `${clusters[0]}.${copy}`;
      await requests.create({ ...request, apiVersion: "v1", kind: "Secret", metadata: { name, labels, annotations } });
      await writeFile(join(service.folder, `${name}_copy`), "");
    },
    async close() {
      for (const { metadata } of await requests.list("Secret")) {
        if (isOurs(metadata.name)) await requests.delete("Secret", metadata.name);
      }
      await service.setCapacity("free");
      if (stalled) service.start();
    },
  };
}

function machineOf(name: string) {
  return name.replace(/^[^.]+\.|_.*$/g, "");
}

function instanceResource(id: string): CloudObject {
  return { kind: "instance", id, machine: machineOf(id), providerID: `example:///${id}`, finished: true, state: {} };
}

function requestResource({ metadata }: KubeObject): CloudObject {
  const { uid, name, labels, annotations, finalizers, deletionTimestamp } = metadata;
  const state = { labels, annotations, finalizers, terminating: Boolean(deletionTimestamp) };
  return { kind: "request", id: uid, machine: machineOf(name), state };
}
