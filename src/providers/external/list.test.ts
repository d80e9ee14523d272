import { expect, it } from "vitest";
import { refusal, startRig } from "../../../test/external/rig.js";
import { MAX_PAGES } from "../../kit/paging.js";

const ENDLESS = { kind: "SecretList", metadata: { continue: "more" }, items: [] };

/** 1,200 requests, spread evenly over ten classes. */
async function crowded() {
  const rig = await startRig();
  for (let index = 0; index < 1200; index++) {
    const name = `default.m-${index}`;
    const labels = { "external.mcm-driver/class": `pool-${index % 10}`, "external.mcm-driver/namespace": "default" };
    rig.secrets.set(name, { metadata: { name, uid: `uid-${index}`, labels } });
  }
  const list = async (name: string) => (await rig.driver.listMachines(rig.call({}, {}, { name }))).machines;
  return { ...rig, list };
}

it("reads the pages once for ten classes in turn", async () => {
  const { list, sent } = await crowded();
  for (let index = 0; index < 10; index++) expect(await list(`pool-${index}`)).toHaveLength(120);
  // Three pages of new requests, and an empty one of restored ones.
  expect(sent).toHaveLength(4);
});

it("shows another class a request that was published since", async () => {
  const { list, driver, call } = await crowded();
  await list("pool-0");
  await expect(driver.createMachine(call({}, { name: "new" }, { name: "pool-1" }))).rejects.toThrow("waiting");
  expect(await list("pool-1")).toHaveLength(121);
});

it("fails if a later page does", async () => {
  const { list, intercept } = await crowded();
  intercept(({ url }) => (url.searchParams.has("continue") ? refusal(410, "the token is too old") : undefined));
  await expect(list("pool-0")).rejects.toThrow("the token is too old");
});

it("gives up on pages that never end", async () => {
  const { list, intercept, sent } = await crowded();
  intercept(({ url }) => (url.search.includes("restored") ? undefined : [200, ENDLESS]));
  await expect(list("pool-0")).rejects.toThrow(`limit of ${MAX_PAGES} pages`);
  expect(sent).toHaveLength(MAX_PAGES + 1);
});

it("stops paging when its caller leaves", async () => {
  const { driver, call, intercept, sent } = await startRig();
  const caller = new AbortController();
  intercept(() => {
    if (sent.length === 10) caller.abort();
    return [200, ENDLESS];
  });
  await expect(driver.listMachines(call(), caller.signal)).rejects.toMatchObject({ code: "Canceled" });
  await new Promise((resolve) => setImmediate(resolve));
  expect(sent.length).toBeLessThanOrEqual(12);
});
