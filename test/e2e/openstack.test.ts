/** Upstream's manager, our sidecar and a real OpenStack. Only the kubelet is a stand-in. */
import { readFile } from "node:fs/promises";
import { request } from "node:http";
import { createServer } from "node:https";
import { afterAll, beforeAll, describe, inject, it, type TestContext } from "vitest";
import { openLab } from "../lab/openstack.js";
import { selfSigned } from "./support/certificate.js";
import { startContainer } from "./support/container.js";
import { buildImage, podmanRun, RUNTIME } from "./support/image.js";
import { takeTurn } from "./support/lab-turn.js";
import { nameOf, phaseOf, tokenIn, uniqueName } from "./support/machines.js";
import { metric } from "./support/metrics.js";
import { OpenStackSite, oneOfEach } from "./support/openstack.js";
import { freePort, run } from "./support/processes.js";
import { type Controller, openSite } from "./support/site.js";

const lab = openLab();
beforeAll(() => takeTurn(lab));
const SLOWLY = { intervalMs: 1000 };

const providerID = (server?: { id: string }) => `openstack:///${lab.env.region}/${server?.id}`;
const refusedCreates = (sidecar: Controller) =>
  metric(sidecar, "mcm_cloud_api_driver_requests_failed_total", 'error_code="ResourceExhausted"');

async function open({ onTestFinished, expect }: TestContext, name: string, kubelet = true) {
  const site = await openSite({ name, command: inject("command"), kubelet });
  const cloud = new OpenStackSite(lab, site);
  onTestFinished(async () => {
    await cloud.close();
    expect(site.refusals()).toEqual([]);
  });
  await cloud.applyClass("small");
  const create = (className: string) => site.createMachine(className, uniqueName(site.namespace));
  return { site, cloud, create, pool: site.namespace };
}

describe.concurrent("with room in the cloud", () => {
  // A create must last long enough to be caught in the middle.
  beforeAll(() => lab.delay("spawn", 6));
  afterAll(() => lab.resetKnobs());

  it("takes a MachineDeployment from 0 to 3, to a new class and to 0, leaving nothing", async (context) => {
    const { expect } = context;
    const { site, cloud, pool } = await open(context, "lifecycle", false);
    const [, sidecar] = await Promise.all([site.startManager(), site.startSidecar()]);
    await site.applyDeployment({ name: pool, className: "small", replicas: 0 });
    await site.scale(pool, 3);

    const first = await site.waitForMachines(3, "Pending");
    expect(await cloud.names()).toEqual(oneOfEach(first.map(nameOf)));
    for (const server of (await cloud.inventory()).servers) {
      expect(first.find((machine) => nameOf(machine) === server.name)?.spec.providerID).toBe(providerID(server));
      const userData = await cloud.userData(server.id);
      const token = tokenIn(userData);
      expect(userData).toContain(`--name=${server.name} `);
      expect(await site.kube.as(token).whoami()).toBe(`system:bootstrap:${token.slice(0, 6)}`);
      expect(sidecar.log()).not.toContain(token);
      await site.join(server.name);
    }
    await site.waitForMachines(3, "Running");

    // A pod makes the roll drain a node, under the chart's rights.
    const spec = {
      nodeName: first.map(nameOf)[0],
      terminationGracePeriodSeconds: 0,
      containers: [{ name: "a", image: "a" }],
    };
    await site.kube.create({ apiVersion: "v1", kind: "Pod", metadata: { name: "work" }, spec });
    site.startKubelets();
    await cloud.applyClass("renewed", { rootDiskSize: 2 });
    await site.applyDeployment({ name: pool, className: "renewed", replicas: 3 });
    await site.waitFor("the roll to replace every Machine", async () =>
      (await site.machines()).every((machine) => machine.spec.class.name === "renewed"),
    );
    const second = await site.waitForMachines(3, "Running");
    expect(second.map((machine) => machine.spec.class.name)).toEqual(["renewed", "renewed", "renewed"]);
    expect(await cloud.names()).toEqual(oneOfEach(second.map(nameOf)));
    expect((await cloud.inventory()).volumes.map(({ size }) => size)).toEqual([2, 2, 2]);
    expect(await site.kube.list("Pod")).toEqual([]);

    await site.scale(pool, 0);
    await site.waitForMachines(0);
    expect(await cloud.names()).toEqual(oneOfEach([]));
    expect((await site.kube.list("Node")).map(nameOf).filter((name) => name.startsWith(pool))).toEqual([]);

    const count = (name: string, label: string) =>
      metric(sidecar, `mcm_cloud_api_${name}`, 'provider="openstack"', label);
    for (const service of ["nova", "neutron", "cinder"]) {
      expect(await count("requests_total", `service="${service}"`)).toBeGreaterThanOrEqual(12);
      expect(await count("api_request_duration_seconds_count", `service="${service}"`)).toBeGreaterThanOrEqual(12);
    }
    expect(await count("driver_request_duration_seconds_count", 'operation="delete_machine"')).toBeGreaterThanOrEqual(
      6,
    );
    expect(await count("driver_requests_failed_total", 'error_code="NotFound"')).toBeGreaterThanOrEqual(6);
  });

  it("runs as the built image: non-root, on a read-only root, trusting a mounted CA", async (context) => {
    const { expect, onTestFinished } = context;
    const image = await buildImage({ RESOURCE_EXHAUSTED_RETRY: "7m", RESOURCE_EXHAUSTED_TIMEOUT: "9h" });
    onTestFinished(() => image.remove());
    const { site, cloud, create } = await open(context, "image");

    // The lab has no TLS, so Keystone gets a front whose certificate only the mount vouches for.
    const { cert, key } = await selfSigned(site.folder, "keystone");
    const keystone = new URL(lab.env.authURL);
    const front = createServer({ cert: await readFile(cert), key: await readFile(key) }, (incoming, outgoing) => {
      const { method, headers, url: path } = incoming;
      const onward = request(keystone, { method, headers, path }, (answer) =>
        answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers)),
      );
      incoming.pipe(onward.on("error", () => outgoing.destroy()));
    });
    const frontPort = await freePort();
    front.listen(frontPort, "127.0.0.1");
    onTestFinished(() => void front.close());
    await cloud.applyClass("small", {}, { authURL: `https://127.0.0.1:${frontPort}${keystone.pathname}` });

    const container = await startContainer(site, image.name, `--volume=${cert}:/etc/ssl/certs/private.pem:ro`);

    const machine = await site.waitForPhase(await create("small"), "Running");
    expect(machine.spec.providerID).toBe(providerID((await cloud.inventory()).servers[0]));
    expect(container.log()).toContain('"period":"7m"');
    // As the manual's `kubectl exec` does.
    const holds = ["node", "/mcm-driver/mcm-driver.js", "holds", `--metrics=localhost:${new URL(container.url).port}`];
    expect(await run("podman", [RUNTIME, "exec", site.namespace, ...holds, "--all"])).toMatch(/^small +0 /m);
    expect(await run("podman", ["inspect", "--format={{.Config.Env}}", site.namespace])).toContain(
      "MCM_DRIVER_RESOURCE_EXHAUSTED_TIMEOUT=9h",
    );
    const pid = await run("podman", ["inspect", "--format={{.State.Pid}}", site.namespace]);
    expect(await readFile(`/proc/${pid}/status`, "utf8")).toMatch(/^Uid:\t65532\t65532\t/m);
    expect(await readFile(`/proc/${pid}/mounts`, "utf8")).toMatch(/^\S+ \/ \S+ ro,/m);
    expect(await container.stop("SIGTERM")).toBe(0);
    await expect(run("podman", podmanRun("--entrypoint=./machine-controller", image.name, "--help"))).resolves.toBe("");
  });

  it.for(["bridge", "driver"])(
    "ends when its %s is killed in mid-create, and then makes no twin",
    async (victim, context) => {
      const { expect } = context;
      const { site, cloud, create } = await open(context, `kill-${victim}`);
      const sidecar = await site.startSidecar();
      const [driver] = await sidecar.childPids();
      const name = await create("small");
      const server = await site.waitFor("a server", async () => (await lab.api.list("servers", { name }))[0], SLOWLY);
      process.kill(Number(victim === "bridge" ? sidecar.pid : driver), "SIGKILL");

      expect(await sidecar.exited).toBe(victim === "bridge" ? "SIGKILL" : 1);
      if (victim === "driver") expect(sidecar.log()).toContain("error: the driver ended (signal: killed)\n");
      // An orphan stays a zombie until init reaps it, and a zombie has no command line.
      await site.waitFor(
        "the driver to end",
        async () => !(await readFile(`/proc/${driver}/cmdline`, "utf8").catch(() => "")),
      );
      expect((await site.kube.get("Machine", name))?.spec.providerID).toBeUndefined();

      await site.startSidecar();
      expect((await site.waitForPhase(name, "Running")).spec.providerID).toBe(providerID(server));
      expect(await cloud.names()).toEqual(oneOfEach([name]));
    },
  );

  it("sweeps what a refused Machine left when its finalizer was stripped, and nothing else", async (context) => {
    const { expect } = context;
    const { site, cloud, create } = await open(context, "orphan");
    for (const name of ["waiting", "doomed"])
      await cloud.applyClass(name, { flavorName: lab.env.unschedulableFlavor.name });
    const sidecar = await site.startSidecar();
    const [running, waiting] = await Promise.all([create("small"), create("waiting")]);
    await Promise.all([site.waitForPhase(running, "Running"), site.waitForPhase(waiting, "CrashLoopBackOff")]);
    const live = await cloud.ids();
    expect(await cloud.names()).toEqual({ ...oneOfEach([running, waiting]), servers: [running] });

    const name = await create("doomed");
    await site.waitForPhase(name, "CrashLoopBackOff");
    expect(await cloud.ids(name)).toHaveLength(2);
    // The controller must not get to the deletion.
    await sidecar.stop();
    await site.kube.delete("Machine", name);
    await site.kube.patch("Machine", name, { metadata: { finalizers: null } });
    expect(await site.kube.get("Machine", name)).toBeUndefined();

    const restarted = await site.startSidecar();
    await site.waitFor("the sweep", async () => (await cloud.ids(name)).length === 0, SLOWLY);
    // A restart gives the waiting Machine one attempt, which has a server for a moment.
    await site.waitFor("the waiting Machine's refusal", () => refusedCreates(restarted), SLOWLY);
    expect(await cloud.ids()).toEqual(live);
    expect((await lab.api.list("servers", { name: running }))[0]?.status).toBe("ACTIVE");
  });

  it("leaves upstream's volume, a renamed one and one that was booted by hand, and counts them", async (context) => {
    const { expect } = context;
    const { api, env } = lab;
    const { site, cloud, create } = await open(context, "proof");
    // A class for each, since a refusal holds back its class's next Machine.
    const classes = ["renamed", "booted", "unused"];
    for (const name of classes) await cloud.applyClass(name, { flavorName: env.unschedulableFlavor.name });
    const first = await site.startSidecar();
    const names = await Promise.all(classes.map(create));
    await site.waitForMachines(3, "CrashLoopBackOff");
    await first.stop();
    for (const name of names) {
      await site.kube.patch("Machine", name, { metadata: { finalizers: null } });
      await site.kube.delete("Machine", name);
    }
    const [renamed, booted, unused] = await Promise.all(
      names.map(async (name) => (await api.list("volumes", { name }))[0]),
    );
    for (const volume of [renamed, booted, unused]) expect(volume.metadata).toHaveProperty(["mcm-driver.unused"]);

    const metadata = Object.fromEntries(
      Object.entries(unused.metadata).filter(([key]) => !key.startsWith("mcm-driver")),
    );
    const disk = { size: 1, imageRef: env.image.id, volume_type: unused.volume_type, metadata };
    const upstreams = await api.create("volumes", { name: uniqueName(site.namespace), ...disk });
    await api.call("volumev3", "PUT", `/volumes/${renamed.id}`, { volume: { name: `${renamed.name}-forensics` } });
    const rescue = await api.create("servers", {
      name: `${site.namespace}-rescue`,
      flavorRef: env.flavor.id,
      networks: "none",
      block_device_mapping_v2: [{ boot_index: 0, source_type: "volume", destination_type: "volume", uuid: booted.id }],
    });
    await api.remove("servers", rescue.id);
    await api.reach("volumes", booted.id, "available");

    const sidecar = await site.startSidecar({ args: ["--machine-safety-orphan-vms-period=5s"] });
    await site.waitFor("the sweep", async () => (await cloud.ids(unused.name)).length === 0, SLOWLY);
    const lists = () =>
      metric(sidecar, "mcm_cloud_api_driver_request_duration_seconds_count", 'operation="list_machine"');
    const sofar = await lists();
    await site.waitFor("two more sweeps of each class", async () => (await lists()) >= sofar + 8, SLOWLY);
    const survivors = [upstreams, renamed, booted].map(({ id }) => id).sort();
    expect(await cloud.ids()).toEqual(survivors);
    expect(await metric(sidecar, "mcm_driver_unproven_parts")).toBe(3);
    for (const id of survivors) expect(sidecar.log().split(id), id).toHaveLength(2);
  });

  it("reports the cloud's refusals with their codes, unbalanced brackets or not", async (context) => {
    const { site, cloud, create } = await open(context, "refusals");
    await cloud.applyClass("flavor", { flavorName: "a] b [c" });
    await cloud.applyClass("image", { imageName: "a] b [c" });
    await cloud.applyClass("login", {}, { password: "not-the-password" });
    const sidecar = await site.startSidecar();
    const failure = async (className: string) =>
      (await site.waitForPhase(await create(className), "CrashLoopBackOff")).status.lastOperation;

    const description = context.expect.stringContaining("a) b (c");
    context.expect(await failure("image")).toMatchObject({ errorCode: "InvalidArgument", description });
    // A waiting Machine's status has the short message. The refusal itself is in the log.
    context.expect(await failure("flavor")).toMatchObject({ errorCode: "ResourceExhausted" });
    context.expect(sidecar.log()).toMatch(/code = \[ResourceExhausted\] message = \[.*a\) b \(c/);
    context.expect(await failure("login")).toMatchObject({ errorCode: "Unauthenticated" });
    context
      .expect(await metric(sidecar, "mcm_cloud_api_requests_failed_total", 'provider="openstack"'))
      .toBeGreaterThan(0);
  });
});

it("holds the period while the cloud is full, whatever requeues the Machines, and then recovers", async (context) => {
  const { expect } = context;
  const PERIOD = 30;
  const { site, cloud, pool } = await open(context, "capacity");
  context.onTestFinished(() => lab.resetKnobs());
  const [sidecar] = await Promise.all([
    site.startSidecar({ env: { MCM_DRIVER_RESOURCE_EXHAUSTED_RETRY: `${PERIOD}s` } }),
    site.startManager(),
    lab.capacity("full"),
  ]);
  const calls = lab.watchLog("mcm-driver");
  const posts = async (kind: string) =>
    (await calls())
      .filter(({ method, path }) => method === "POST" && path.endsWith(`/${kind}`))
      .map(({ time }) => time);
  const deploy = (replicas: number) =>
    site.applyDeployment({ name: pool, className: "small", replicas, spec: { creationTimeout: `${PERIOD}s` } });
  const pester = (what: string, look: () => Promise<unknown>) =>
    site.waitFor(what, () => site.touchClass("small").then(look), SLOWLY);

  await deploy(5);
  const firstWave = await site.waitForMachines(5, "CrashLoopBackOff");
  for (const { status } of firstWave) expect(status.lastOperation.errorCode).toBe("ResourceExhausted");
  // Those that asked before the first refusal were tried, and each keeps one volume.
  const tried = (await posts("volumes")).length;
  const began = Math.min(...(await posts("servers")));
  expect(tried).toBeLessThanOrEqual(5);
  expect(await metric(sidecar, "mcm_driver_classes_on_hold")).toBe(1);

  // All the while the class is annotated. A sibling arrives, one Machine is replaced, and the rest pass their timeout.
  await deploy(6);
  await pester("the sibling", async () => (await site.machines()).filter(phaseOf).length === 6);
  const [replaced = "", ...staying] = firstWave.map(nameOf);
  await site.kube.delete("Machine", replaced);
  const held = () => metric(sidecar, "mcm_driver_held_creates_total");
  await pester("two more refusals", async () => (await refusedCreates(sidecar)) - (await held()) >= tried + 2);

  // The cloud's own log is the judge, so a slow machine changes nothing: one period, and then a quarter for each.
  const attempts = (await posts("servers")).slice(tried);
  expect(attempts.length).toBeGreaterThanOrEqual(2);
  for (const [index, time] of attempts.entries()) {
    expect(time - began).toBeGreaterThanOrEqual(PERIOD + (index * PERIOD) / 4);
  }
  expect(await held()).toBeGreaterThan(10);

  // Nothing but the controller's own timer notices the room.
  await lab.capacity("free");
  const running = await site.waitForMachines(6, "Running");
  expect(running.map(nameOf)).toEqual(expect.arrayContaining(staying));
  expect(await cloud.names()).toEqual(oneOfEach(running.map(nameOf)));
  expect((await posts("volumes")).length).toBeLessThanOrEqual(7);
  expect(await metric(sidecar, "mcm_driver_resources_reused_total", 'resource="volume"')).toBeGreaterThan(0);
  expect(await metric(sidecar, "mcm_driver_classes_on_hold")).toBe(0);
});
