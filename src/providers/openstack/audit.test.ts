import { describe, expect, it } from "vitest";
import { MARKS, novaError, type Rig, startRig } from "../../../test/support/openstack-rig.js";
import { upstreamOn } from "../../../test/support/upstream-machine.js";
import { type AuditInput, surveyOf } from "../../conformance/survey.js";
import { MINUTE } from "../../support/clock.js";

const NAME = "shoot--garden--demo-old-z1-5d4f8-x7k2p";

function audit(rig: Rig, input: Partial<AuditInput> = { machines: [] }) {
  return surveyOf(rig.driver(), { classes: [rig.pool().machineClass], now: rig.clock.now(), ...input });
}

describe("a port without marks", () => {
  it("is found if it is named like a Machine of the cluster, or of a pool that it has", async () => {
    const rig = await startRig();
    const { port, machine } = upstreamOn(rig);
    const providerID = await machine("web-6b7c9-aaaaa", "an image boot");
    const id = await port(NAME, { tags: [] });
    await port("web-5d4f8-bbbbb", { tags: [] });

    const { parts, verdicts } = await audit(rig, { machines: [{ name: "web-6b7c9-aaaaa", providerID }] });
    expect(verdicts).toEqual([`${NAME} port: stays`, "web-5d4f8-bbbbb port: stays", "web-6b7c9-aaaaa server: in-use"]);
    expect(parts.find((part) => part.id === id)).toMatchObject({
      reason: expect.stringContaining("only its name"),
      remove: ["openstack", "--os-region-name=RegionOne", "port", "delete", id],
    });
  });

  it.for([
    ["has another name", "keepalived-vip", {}],
    ["is another cluster's", "shoot--garden--demo2-big-z1-5d4f8-x7k2p", {}],
    ["has another security group", NAME, { security_groups: [] }],
    ["has a description", NAME, { description: "mine" }],
    ["has a tag", NAME, { tags: ["mine"] }],
    ["is bound", NAME, { device_id: "a-router" }],
    ["has an owner", NAME, { device_owner: "Octavia" }],
  ] as const)("is not shown if it %s", async ([, name, fields]) => {
    const rig = await startRig();
    await upstreamOn(rig).port(name, { tags: [], ...fields });
    expect(await audit(rig)).toMatchObject({ parts: [], failures: [] });
  });

  it("goes with an orphan of its name, as the audit says", async () => {
    const rig = await startRig();
    await upstreamOn(rig).machine(NAME, "a volume and port of Nova's");
    await upstreamOn(rig).port(NAME, { tags: [] });
    expect((await audit(rig)).verdicts).toEqual(["port", "server", "volume"].map((kind) => `${NAME} ${kind}: swept`));
    await rig.pool().sweep();
    expect(rig.cloud.inventory()).toEqual({ servers: 0, ports: 0, volumes: 0 });
  });
});

describe("a volume", () => {
  it.for([
    [{ hasSnapshot: true }, /has snapshots/, ["delete"]],
    [{ status: "error_deleting" }, /only an administrator/, ["delete", "--force"]],
  ] as const)("with proof stays if Cinder would refuse: %o", async ([state, reason, words]) => {
    const rig = await startRig();
    const id = await upstreamOn(rig).volume("m");
    Object.assign(rig.volumes()[0], { ...state, metadata: { ...MARKS, "mcm-driver.doomed": `${id} m` } });
    const { parts } = await audit(rig);
    expect(parts).toMatchObject([{ verdict: "stays", reason: expect.stringMatching(reason) }]);
    expect(parts[0].remove?.slice(3)).toEqual([...words, id]);
    await rig.pool().sweep();
    expect(rig.volumes()).toHaveLength(1);
  });

  it.for([
    ["error", true],
    ["creating", false],
    ["backing-up", false],
  ] as const)("without proof that is %s has a delete command: %s", async ([status, hasCommand]) => {
    const rig = await startRig();
    await upstreamOn(rig).volume("m");
    rig.volumes()[0].status = status;
    const [part] = (await audit(rig)).parts;
    expect([part.verdict, part.state, part.remove !== undefined]).toEqual(["stays", status, hasCommand]);
  });

  it("that an orphan has and somebody has renamed stays, and gets no delete command", async () => {
    const rig = await startRig();
    await rig.pool().create("m");
    rig.volumes()[0].name = "precious";
    const { parts, verdicts } = await audit(rig);
    expect(verdicts).toEqual(["m port: swept", "m server: swept", "m volume: stays"]);
    expect(parts.filter(({ remove }) => remove)).toEqual([]);
  });
});

describe("against the Machines", () => {
  const OTHER = "openstack:///RegionOne/00000000-0000-4000-8000-000000000000";

  it.for([
    [{ phase: "" }, "kept", "kept"],
    [{ phase: "CrashLoopBackOff" }, "kept", "kept"],
    [{ phase: "Failed" }, "swept", "swept"],
    [{ phase: "Pending", providerID: OTHER }, "swept", "swept"],
    [{ phase: "Failed", preservedUntil: Infinity }, "kept", "kept"],
    [{ phase: "Failed", preservedUntil: 1 }, "swept", "swept"],
    [{ phase: "Terminating", deleting: true }, "deleting", "deleting"],
    [{ phase: "Terminating", deleting: true, providerID: OTHER }, "swept", "deleting"],
    [{ phase: "", namespace: "elsewhere" }, "swept", "swept"],
    [{ phase: "", className: "absent" }, "kept", "kept"],
  ] as const)("a Machine %o has its server %s and its leftover %s", async ([fields, ofServer, ofLeftover]) => {
    const rig = await startRig();
    await upstreamOn(rig).machine("served", "an image boot");
    await rig.pool().refuse("left");
    const { verdicts } = await audit(rig, { machines: ["served", "left"].map((name) => ({ name, ...fields })) });
    expect(verdicts).toEqual([`left port: ${ofLeftover}`, `left volume: ${ofLeftover}`, `served server: ${ofServer}`]);
  });

  it("tells a Machine's other ID, a lost server and one that lost its marks apart", async () => {
    const rig = await startRig();
    const { machine } = upstreamOn(rig);
    const listed = await machine("differs", "an image boot");
    const machines = [
      { name: "differs", providerID: OTHER },
      { name: "lost", providerID: OTHER },
      { name: "unmarked", providerID: await machine("unmarked", "an image boot", { metadata: {} }) },
      { name: "going", providerID: OTHER, deleting: true },
      { name: "of-another-class", providerID: OTHER, className: "absent" },
    ];
    const { lost, warnings } = await audit(rig, { machines });
    expect(lost.map(({ machine, verdict, reason }) => [machine.name, verdict, reason])).toEqual([
      ["differs", "other-id", `its server is listed as ${listed}`],
      ["lost", "no-server", "the cloud has no such server"],
      ["unmarked", "unlisted", expect.stringContaining("it lacks the cluster or role key")],
    ]);
    expect(warnings).toEqual([expect.stringContaining("class default/absent was not audited")]);
  });

  it("takes only the twin of a running Machine, and reports its spare volume", async () => {
    const rig = await startRig();
    const { machine, volume } = upstreamOn(rig);
    const providerID = await machine("m");
    const twin = await machine("m");
    const spare = await volume("m");
    const { parts, lost } = await audit(rig, { machines: [{ name: "m", providerID }] });
    const ids = (verdict: string) => parts.filter((part) => part.verdict === verdict).map(({ id }) => id);
    expect([lost, ids("swept").length, ids("stays")]).toEqual([[], 3, [spare]]);

    await rig.pool().delete("m", twin);
    const left = [...rig.servers(), ...rig.ports(), ...rig.volumes()].map(({ id }) => id);
    expect(left.sort()).toEqual([...ids("in-use"), spare].sort());
  });

  it("judges nothing that may be newer than they are", async () => {
    const rig = await startRig();
    const { machine, volume } = upstreamOn(rig);
    await machine("old", "an image boot");
    rig.clock.advance(MINUTE);
    const takenAt = rig.clock.now();
    await machine("new", "an image boot");
    await volume("coming");
    const { parts, verdicts } = await audit(rig, { machines: [], takenAt });
    expect(verdicts).toEqual(["coming volume: unknown", "new server: unknown", "old server: swept"]);
    expect(parts.filter(({ finding, remove }) => finding || remove)).toMatchObject([{ name: "old" }]);
  });

  it("says that another namespace's collector takes a server of upstream's that both list", async () => {
    const rig = await startRig();
    const providerID = await upstreamOn(rig).machine("m", "an image boot");
    const classes = ["one", "two"].map((namespace) => rig.pool({ namespace }).machineClass);
    const { parts } = await audit(rig, { classes, machines: [{ name: "m", providerID }] });
    expect(parts).toMatchObject([{ verdict: "swept", classes: ["one/pool-a", "two/pool-a"] }]);
  });
});

it("without Machines, gives a delete command only for what is too old for a create under way", async () => {
  const rig = await startRig();
  const { machine, volume } = upstreamOn(rig);
  await volume("old");
  rig.clock.advance(60 * MINUTE);
  await volume("new");
  await machine("served", "an image boot");
  await rig.pool().refuse("left");
  const { parts, verdicts, warnings } = await audit(rig, {});
  expect(verdicts).toEqual([
    "left port: unknown",
    "left volume: unknown",
    "new volume: stays",
    "old volume: stays",
    "served server: unknown",
  ]);
  expect(parts.filter(({ remove }) => remove)).toMatchObject([{ name: "old" }]);
  expect(parts.filter(({ finding }) => !finding)).toMatchObject([{ name: "served" }]);
  expect(warnings).toEqual([expect.stringContaining("the files hold no Machine of namespace default")]);
});

it("says that it does not know when a preview fails", async () => {
  const rig = await startRig();
  await rig.pool().create("m");
  rig.on(/volumes\/detail\?name=/, novaError(500, "computeFault", "broken"));
  const { parts } = await audit(rig);
  expect(parts.map(({ verdict, finding, remove }) => [verdict, finding, remove])).toEqual(
    Array(3).fill(["unknown", true, undefined]),
  );
});

it("reads each machine once, however many classes list it", async () => {
  const rig = await startRig();
  await Promise.all(["a", "b", "c"].map(rig.pool().create));
  rig.forgetRequests();
  const classes = ["x", "y", "z"].map((name) => rig.pool({ name }).machineClass);
  expect((await audit(rig, { classes })).parts).toHaveLength(9);
  expect(rig.sent(/volumes\/detail\?name=/)).toHaveLength(3);
});
