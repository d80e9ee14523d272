/** The example provider under the real controller. */
import { join } from "node:path";
import { inject, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { bundleExample, EXAMPLE_PROVIDER, startToyCloud } from "../support/example-provider.js";
import { startContainer } from "./support/container.js";
import { buildImage, RUNTIME } from "./support/image.js";
import { nameOf } from "./support/machines.js";
import { run, start } from "./support/processes.js";
import { gardenerArguments, openSite } from "./support/site.js";

it("runs in an image from its Dockerfile, and boots from the disks that it kept", async ({
  expect,
  onTestFinished,
}) => {
  const base = await buildImage({});
  onTestFinished(() => base.remove());
  const site = await openSite({ name: "toycloud", command: inject("command") });
  await bundleExample(join(site.folder, "example"));
  const image = `${base.name}-toycloud`;
  await run("buildah", [
    ...["build", RUNTIME, "--pull-never", `--build-arg=DRIVER_IMAGE=${base.name}`, `--tag=${image}`],
    ...[`--file=${EXAMPLE_PROVIDER}/Dockerfile`, join(site.folder, "example")],
  ]);
  onTestFinished(async () => {
    await site.close();
    await run("buildah", ["rmi", "--force", image]);
  });
  const { cloud, manifests } = await startToyCloud(onTestFinished);
  cloud.full = true;
  for (const document of parseAllDocuments(
    manifests.replaceAll("namespace: default", `namespace: ${site.namespace}`),
  )) {
    await site.kube.apply(document.toJS());
  }
  await Promise.all([site.startManager(), startContainer(site, image)]);

  await site.applyDeployment({ name: "pool", className: "toy-pool", replicas: 2 });
  const waiting = await site.waitForMachines(2, "CrashLoopBackOff");
  await site.waitFor("the Event of the hold", async () =>
    (await site.kube.list("Event")).some(({ involvedObject }) => involvedObject.name === "toy-pool"),
  );
  const kept = [...cloud.disks.keys()];
  expect(kept).not.toEqual([]);

  cloud.full = false;
  await site.kube.patch("MachineClass", "toy-pool", { metadata: { annotations: { "mcm-driver.retry-now": "1" } } });
  const machines = await site.waitForMachines(2);
  expect(machines.map(nameOf)).toEqual(waiting.map(nameOf));
  const servers = [...cloud.servers.values()];
  expect(servers.map(({ id }) => `toycloud:///${id}`).sort()).toEqual(
    machines.map(({ spec }) => spec.providerID).sort(),
  );
  expect(servers.map(({ diskId }) => diskId)).toEqual(expect.arrayContaining(kept));
  expect(cloud.disks.size).toBe(2);

  await site.scale("pool", 0);
  await site.waitForMachines(0);
  expect([cloud.servers.size, cloud.disks.size]).toEqual([0, 0]);
  expect(site.refusals()).toEqual([]);
});

it("stops the sidecar with one line when a module is missing", async ({ expect, onTestFinished }) => {
  const site = await openSite({ name: "no-module", command: inject("command") });
  onTestFinished(() => site.close());
  const module = await bundleExample(site.folder);
  const sidecar = start(site.bridge, [
    ...gardenerArguments(site.namespace, 1, site.kubeconfig, site.kubeconfig),
    ...[`--provider-module=${module}`, "--provider-module=absent.mjs"],
  ]);
  expect(await sidecar.exited).toBe(1);
  expect(sidecar.log()).toMatch(
    /^error: .*the provider module absent\.mjs cannot be read: no such file or directory\n$/,
  );
});
