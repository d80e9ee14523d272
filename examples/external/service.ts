/**
 * A complete service for the `external` provider; docs/external.md describes the protocol. The driver asks for an
 * instance by creating a Secret (a "request"), and the service answers with annotations on the Machine.
 *
 * In this example an instance is a file in FOLDER that holds the user data. While FOLDER has a file named FULL, the
 * service reports that it is out of capacity. To manage real machines, call your own API in `build` and `destroy`.
 *
 *     npx tsx examples/external/service.ts REQUEST_NAMESPACE FOLDER
 */
import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CoreV1Api, KubeConfig, KubernetesObjectApi, PatchStrategy, type V1Secret } from "@kubernetes/client-node";

const PREFIX = "external.mcm-driver/";
const TYPES = [`${PREFIX}request`, `${PREFIX}restored-request`];
const FINALIZER = "example.com/instance";
const [namespace = "default", folder = "."] = process.argv.slice(2);

const config = new KubeConfig();
config.loadFromDefault();
const core = config.makeApiClient(CoreV1Api);
const objects = KubernetesObjectApi.makeApiClient(config);

/** Creates the instance, and returns the annotations to set on the Machine. It must be safe to call twice. */
async function build(id: string, userData: Buffer): Promise<Record<string, string>> {
  if (existsSync(join(folder, "FULL")) && !existsSync(join(folder, id))) {
    return { [`${PREFIX}error-code`]: "ResourceExhausted", [`${PREFIX}error-message`]: "no host is free" };
  }
  await writeFile(join(folder, id), userData, { mode: 0o600 });
  return { [`${PREFIX}provider-id`]: `example:///${id}` };
}

async function destroy(id: string): Promise<void> {
  await rm(join(folder, id), { force: true });
}

async function serve({ metadata = {}, data = {} }: V1Secret): Promise<void> {
  const { name, resourceVersion, finalizers = [], annotations = {}, deletionTimestamp } = metadata;
  const field = (key: string): Buffer => Buffer.from(data[key] ?? "", "base64");
  // The resourceVersion makes the patch fail if the request has changed since it was read.
  const setFinalizers = (finalizers: string[]): Promise<unknown> =>
    patch("v1", "Secret", { name, namespace, resourceVersion, finalizers });
  // A Secret with any other name is a copy that somebody made of a request, and must be ignored.
  if (name !== `${field("machineNamespace")}.${field("machineName")}`) return;
  // A request can be lost and recreated, so its own UID cannot identify the instance. Use the Machine's UID until
  // the request has a provider ID, and that ID afterwards.
  const providerID = annotations[`${PREFIX}provider-id`];
  const id = providerID ? basename(providerID) : `${name}_${field("machineUID")}`;
  const claimed = finalizers.includes(FINALIZER);

  if (deletionTimestamp) {
    if (!claimed) return;
    // Without the driver's `destroy` annotation, someone else deleted the request, for example with its namespace.
    // The instance must then stay.
    if (annotations[`${PREFIX}destroy`]) await destroy(id);
    await setFinalizers(finalizers.filter((one) => one !== FINALIZER));
    return;
  }
  // Add the finalizer before creating anything, so that the request cannot disappear while its instance exists.
  if (!claimed) await setFinalizers([...finalizers, FINALIZER]);
  if (!providerID) {
    await patch("machine.sapcloud.io/v1alpha1", "Machine", {
      name: `${field("machineName")}`,
      namespace: `${field("machineNamespace")}`,
      uid: `${field("machineUID")}`,
      annotations: await build(id, field("userData")),
    });
  }
}

function patch(apiVersion: string, kind: string, metadata: V1Secret["metadata"]): Promise<unknown> {
  const none = undefined;
  return objects.patch({ apiVersion, kind, metadata }, none, none, none, none, PatchStrategy.MergePatch);
}

for (; ; await sleep(500)) {
  const list = await core.listNamespacedSecret({ namespace }).catch(console.error);
  const requests = (list?.items ?? []).filter(({ type = "" }) => TYPES.includes(type));
  await Promise.all(requests.map((request) => serve(request).catch(console.error)));
}
