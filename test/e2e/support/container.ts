import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { podmanRun } from "./image.js";
import { type Controller, gardenerArguments, type Site } from "./site.js";

/** Runs an image as Gardener would run the sidecar. The container has the name of the site's namespace. */
export async function startContainer(site: Site, image: string, ...podmanFlags: string[]): Promise<Controller> {
  // What the kubelet would mount, where it would.
  const secrets = join(site.folder, "secrets");
  await mkdir(secrets);
  const files = { token: site.token, "ca.crt": site.kube.ca, kubeconfig: await readFile(site.kubeconfig) };
  for (const [name, content] of Object.entries(files)) await writeFile(join(secrets, name), content);
  const target = "/var/run/secrets/gardener.cloud/shoot/generic-kubeconfig";
  const api = new URL(site.kube.server);
  return site.startController("podman", (port) =>
    podmanRun(
      `--name=${site.namespace}`,
      `--env=KUBERNETES_SERVICE_HOST=${api.hostname}`,
      `--env=KUBERNETES_SERVICE_PORT=${api.port}`,
      `--volume=${secrets}:/var/run/secrets/kubernetes.io/serviceaccount:ro`,
      `--volume=${secrets}:${target}:ro`,
      ...podmanFlags,
      image,
      ...gardenerArguments(site.namespace, port, "inClusterConfig", `${target}/kubeconfig`),
    ),
  );
}
