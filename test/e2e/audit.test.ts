/** `audit` on a real OpenStack, held against what the real controller then deletes. */
import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, expect, inject, it, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { SNAPSHOT_LAG_MS } from "../../src/cli/audit/verdicts.js";
import { objects, run } from "../cli/command.js";
import { marksOf, plantMachine, plantPort, plantVolume } from "../conformance/openstack-machines.js";
import { openLab } from "../lab/openstack.js";
import { grantGardenersRights } from "./support/gardener-rights.js";
import { MACHINE_API } from "./support/kube.js";
import { takeTurn } from "./support/lab-turn.js";
import { OpenStackSite } from "./support/openstack.js";
import { openSite } from "./support/site.js";

const lab = openLab();
const { api, env } = lab;
beforeAll(() => takeTurn(lab));

it("the sidecar's first start deletes exactly what audit foretold, among leftovers of every kind", async () => {
  const site = await openSite({
    name: "audit",
    command: inject("command"),
    kubelet: false,
    install: grantGardenersRights,
  });
  const cloud = new OpenStackSite(lab, site);
  const { namespace, kube } = site;
  onTestFinished(() => cloud.close());
  const marks = marksOf(namespace);
  const named = (what: string) => `${namespace}-${what}-5d4f8-${namespace.slice(-5)}`;
  await Promise.all([
    cloud.applyClass("small"),
    cloud.applyClass("full", { flavorName: env.unschedulableFlavor.name }),
  ]);

  /** As `kubectl get machineclass,secret,machine -o yaml | mcm-driver ARGS -f -`. */
  async function command(...args: string[]) {
    const items = await Promise.all(
      ["MachineClass", "Secret", "Machine"].map(async (kind) =>
        (await kube.list(kind)).map((one) => ({ kind, ...one })),
      ),
    );
    const input = stringify({ apiVersion: "v1", kind: "List", items: items.flat() }, { version: "1.1" });
    const { status, stdout, stderr } = await run([...args, "-f", "-", "-o", "json"], { input });
    return { status, stderr, lines: objects(stdout) };
  }
  async function addMachine(what: string, className: string, phase: string, serverID?: string) {
    const name = await site.createMachine(className, named(what), {
      providerID: serverID && `openstack:///${env.region}/${serverID}`,
    });
    const status = { currentStatus: { phase, lastUpdateTime: new Date().toISOString() } };
    const path = `/apis/${MACHINE_API}/namespaces/${namespace}/machines/${name}/status`;
    await kube.request("PATCH", path, { status }, "application/merge-patch+json");
  }
  const byUpstream = (what: string, root: "image" | "own volume" = "image") =>
    plantMachine(api, env, { name: named(what), marks, port: "own", root });
  async function doomed(what: string) {
    const { id, name } = await plantVolume(api, env, named(what), marks);
    await api.call("volumev3", "POST", `/volumes/${id}/metadata`, {
      metadata: { "mcm-driver.doomed": `${id} ${name}` },
    });
    return id;
  }

  /** Leaves what this driver keeps after a refusal. */
  async function refused(what: string) {
    const { lines } = await command("create", named(what), "--class", "full");
    expect(lines).toMatchObject([{ code: "ResourceExhausted" }]);
  }

  const [live, twin, snapshotted, renamed, stranger] = await Promise.all([
    byUpstream("live", "own volume"),
    byUpstream("live"),
    doomed("snapshotted"),
    doomed("to-be-renamed"),
    plantPort(api, env, `${namespace}-vip`, {}),
    byUpstream("orphan", "own volume"),
    byUpstream("differs"),
    doomed("doomed"),
    refused("waiting"),
    refused("abandoned"),
    plantVolume(api, env, named("leaked"), marks),
    plantPort(api, env, named("leaked"), marks),
    plantPort(api, env, named("bare"), {}),
  ]);
  const { snapshot } = await api.call("volumev3", "POST", "/snapshots", { snapshot: { volume_id: snapshotted } });
  onTestFinished(() => api.call("volumev3", "DELETE", `/snapshots/${snapshot.id}`));
  await api.call("volumev3", "PUT", `/volumes/${renamed}`, { volume: { name: named("renamed") } });
  await Promise.all([
    addMachine("live", "small", "Running", live),
    addMachine("differs", "small", "Running", crypto.randomUUID()),
    addMachine("lost", "small", "Running", crypto.randomUUID()),
    addMachine("waiting", "full", "CrashLoopBackOff"),
    // What is younger than this could belong to a Machine that the files lack.
    sleep(SNAPSHOT_LAG_MS),
  ]);
  const before = await cloud.ids();

  const requests = lab.watchLog("mcm-driver");
  const { status, stderr, lines } = await command("audit");
  const sent = await requests();
  expect([status, stderr]).toEqual([1, ""]);
  expect(new Set(sent.map(({ service }) => service))).toEqual(new Set(["keystone", "nova", "neutron", "cinder"]));
  expect(sent.filter(({ method }) => method !== "GET")).toMatchObject([
    { method: "POST", path: expect.stringMatching(/\/auth\/tokens$/) },
  ]);

  const parts = lines.filter(({ type }) => type === "part");
  const short = (name: string) => name.slice(namespace.length + 1, -12);
  const judged = (wanted: string) =>
    parts.flatMap(({ verdict, name, kind }) => (verdict === wanted ? `${short(name)} ${kind}` : [])).sort();
  expect(parts.map(({ id }) => id).sort()).toEqual(before.filter((id) => id !== stranger.id));
  expect(judged("in-use")).toEqual(["live port", "live server", "live volume"]);
  expect(judged("kept")).toEqual(["waiting port", "waiting volume"]);
  expect(judged("stays")).toEqual([
    "bare port",
    "leaked port",
    "leaked volume",
    "renamed volume",
    "snapshotted volume",
  ]);
  expect(judged("swept")).toEqual([
    ...["abandoned port", "abandoned volume", "differs port", "differs server", "doomed volume"],
    ...["live port", "live server", "orphan port", "orphan server", "orphan volume"],
  ]);
  expect(parts.find(({ id }) => id === twin).verdict).toBe("swept");
  expect(lines.flatMap(({ type, name, verdict }) => (type === "machine" ? `${short(name)} ${verdict}` : []))).toEqual([
    "differs other-id",
    "lost no-server",
  ]);
  expect(lines.at(-1).verdicts).toMatchObject({
    swept: { volumes: 3, gib: 3, addresses: 8 },
    stays: { volumes: 3, gib: 3, addresses: 4 },
  });

  const sidecar = await site.startSidecar();
  await site.waitFor("the orphan collector's first pass", () =>
    sidecar.log().includes("reconcileClusterMachineSafetyOrphanVMs: End"),
  );
  await sidecar.stop();
  const after = await cloud.ids();
  const foretold = parts.filter(({ verdict }) => verdict === "swept").map(({ id }) => id);
  expect(before.filter((id) => !after.includes(id))).toEqual(foretold.sort());
  expect(site.refusals()).toEqual([]);
});
