/** The policies of docs/canary.md on a real API server, with stand-ins for the gardenlet and the extension's webhook. */
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { parseAllDocuments } from "yaml";
import { selfSigned } from "./support/certificate.js";
import { openCluster } from "./support/cluster.js";
import type { Kube, KubeObject } from "./support/kube.js";
import { uniqueName } from "./support/machines.js";
import { ROOT } from "./support/processes.js";

const NAME = "machine-controller-manager";
const OURS = "registry.example.com/mcm-driver:v0.1.0";
const THEIRS = "theirs.example.com/sidecar:v1";
const PROVIDER = "shoot.gardener.cloud/provider";
const MANAGER = { name: NAME, image: "theirs.example.com/manager:v1" };
const PLURALS = {
  MutatingAdmissionPolicy: "mutatingadmissionpolicies",
  MutatingAdmissionPolicyBinding: "mutatingadmissionpolicybindings",
  MutatingWebhookConfiguration: "mutatingwebhookconfigurations",
};

/** The API server learns of policies, webhooks and namespace labels a moment after they are written. */
const eventually = (look) => expect.poll(look, { timeout: 60_000 });

const sidecar = (provider: string, image: string) => ({
  name: `${NAME}-provider-${provider}`,
  image,
  args: ["--port=10259"],
  livenessProbe: { httpGet: { path: "/healthz", port: 10259 } },
});

/** Creates an object of the admission API for the length of the test. Returns a function that deletes it sooner. */
async function install(admin: Kube, object: KubeObject) {
  const path = `/apis/${object.apiVersion}/${PLURALS[object.kind as keyof typeof PLURALS]}`;
  await admin.request("POST", `${path}?fieldValidation=Strict`, object);
  const remove = () => admin.request("DELETE", `${path}?fieldSelector=metadata.name%3D${object.metadata.name}`);
  onTestFinished(async () => void (await remove()));
  return remove;
}

async function installExample(admin: Kube, file: string) {
  const documents = parseAllDocuments(await readFile(join(ROOT, "examples/gardener", file), "utf8"));
  const removals = await Promise.all(documents.map((document) => install(admin, document.toJS())));
  return () => Promise.all(removals.map((remove) => remove()));
}

/** As the extension's webhook does, this writes the whole sidecar at each write of the Deployment, and is not invoked again. */
async function installExtension(admin: Kube, provider: string) {
  const folder = await mkdtemp(join(tmpdir(), "canary-"));
  const paths = await selfSigned(folder, "extension");
  const [cert, key] = await Promise.all([readFile(paths.cert), readFile(paths.key)]);
  await rm(folder, { recursive: true });
  const server = createServer({ cert, key }, async (incoming, outgoing) => {
    const { apiVersion, kind, request } = (await json(incoming)) as KubeObject;
    const value = [request.object.spec.template.spec.containers[0], sidecar(provider, THEIRS)];
    const patch = btoa(JSON.stringify([{ op: "replace", path: "/spec/template/spec/containers", value }]));
    const response = { uid: request.uid, allowed: true, patchType: "JSONPatch", patch };
    outgoing.setHeader("Content-Type", "application/json").end(JSON.stringify({ apiVersion, kind, response }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  await install(admin, {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "MutatingWebhookConfiguration",
    metadata: { name: uniqueName(provider) },
    webhooks: [
      {
        name: "controlplane.example.com",
        clientConfig: { url, caBundle: cert.toString("base64") },
        rules: [{ apiGroups: ["apps"], apiVersions: ["v1"], resources: ["deployments"], operations: ["*"] }],
        namespaceSelector: { matchLabels: { [PROVIDER]: provider } },
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
      },
    ],
  });
}

/** A control-plane namespace. `reconcile` and `touch` write its Deployment, and return the containers that were stored. */
async function createShoot(admin: Kube, provider: string, labels = {}) {
  const namespace = uniqueName("shoot");
  const metadata = { name: namespace, labels: { "gardener.cloud/role": "shoot", [PROVIDER]: provider, ...labels } };
  await admin.create({ apiVersion: "v1", kind: "Namespace", metadata });
  const deployments = `/apis/apps/v1/namespaces/${namespace}/deployments`;
  const containers = (deployment: KubeObject) => deployment.spec.template.spec.containers;
  const deployment = (name: string) => ({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: {
      selector: { matchLabels: { role: name } },
      template: { metadata: { labels: { role: name } }, spec: { containers: [MANAGER] } },
    },
  });
  const create = async (name: string, query = "") =>
    containers(await admin.request("POST", deployments + query, deployment(name)));
  const patch = async (body: KubeObject) =>
    containers(await admin.request("PATCH", `${deployments}/${NAME}`, body, "application/merge-patch+json"));
  await eventually(() => create(NAME, "?dryRun=All")).toHaveLength(2);
  await create(NAME);
  return {
    preview: (name: string) => create(name, "?dryRun=All"),
    label: (value: string | null) =>
      admin.patch("Namespace", namespace, { metadata: { labels: { "mcm-driver.canary": value } } }),
    // The gardenlet's template has no sidecar, so its patch drops the stored one.
    reconcile: () => patch(deployment(NAME)),
    touch: () => patch({ metadata: { annotations: { "mcm-driver.touched": uniqueName("at") } } }),
  };
}

const running = (image: string, provider = "openstack") => [MANAGER, sidecar(provider, image)];

it("swaps only the image, only for the labelled Shoot, and until the label goes", async () => {
  const { admin } = await openCluster();
  await installExtension(admin, "openstack");
  await installExample(admin, "canary.yaml");
  const [canary, other] = [await createShoot(admin, "openstack"), await createShoot(admin, "openstack")];

  await canary.label("true");
  await eventually(canary.touch).toMatchObject(running(OURS));
  expect(await canary.reconcile()).toMatchObject(running(OURS));
  expect(await canary.touch()).toMatchObject(running(OURS));
  expect(await canary.preview("another")).toMatchObject(running(THEIRS));
  expect(await other.reconcile()).toMatchObject(running(THEIRS));

  await canary.label(null);
  await eventually(canary.touch).toMatchObject(running(THEIRS));
});

it("swaps it for a whole seed, but for another provider's Shoots and those that opt out", async () => {
  const { admin } = await openCluster();
  await Promise.all([installExtension(admin, "openstack"), installExtension(admin, "aws")]);
  await installExample(admin, "canary.yaml");
  const narrow = await installExample(admin, "canary-seed.yaml");
  const plain = await createShoot(admin, "openstack");
  const labelled = await createShoot(admin, "openstack", { "mcm-driver.canary": "true" });
  const spared = await createShoot(admin, "openstack", { "mcm-driver.canary": "false" });
  const foreign = await createShoot(admin, "aws");

  await eventually(plain.reconcile).toMatchObject(running(OURS));
  expect(await labelled.reconcile()).toMatchObject(running(OURS));
  expect(await spared.reconcile()).toMatchObject(running(THEIRS));
  expect(await foreign.reconcile()).toMatchObject(running(THEIRS, "aws"));

  await narrow();
  await eventually(plain.reconcile).toMatchObject(running(THEIRS));
  expect(await labelled.reconcile()).toMatchObject(running(OURS));
});
