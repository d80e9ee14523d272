import { pino } from "pino";
import { describe, expect, it, onTestFinished } from "vitest";
import { providers, simulators } from "../../src/cli/registry.js";
import { requestFor } from "../../src/conformance/requests.js";
import { createDriver } from "../../src/driver/driver.js";
import { systemClock } from "../../src/support/clock.js";
import { valueAt } from "../../src/support/json.js";

const many = (stem: string, count = 9000) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`${stem}${n}`, "x"]));

describe.each(Object.entries(simulators))("a class for %s", (_, load) => {
  async function start() {
    const simulator = await (await load())({ clock: systemClock });
    const sample = simulator.sampleClass();
    const driver = createDriver({ providers, log: pino({ level: "silent" }), env: sample.env ?? {} });
    onTestFinished(async () => {
      await driver.close();
      await simulator.close();
    });
    return { sample, driver };
  }

  it("with 9,000 misspelt tags gets a short refusal, and can still be listed and deleted", async () => {
    const { sample, driver } = await start();
    const module = await providers.find(({ name }) => name === sample.provider)?.load();
    const spec = structuredClone(sample.providerSpec);
    const path = module?.tagsPath ?? [];
    const parent = valueAt(spec, ...path.slice(0, -1)) as Record<string, object>;
    const last = path.at(-1) ?? "";
    parent[last] = { ...parent[last], ...many("mcm-driver.resource-exhausted-retr") };
    const request = requestFor({ ...sample, providerSpec: spec }, "worker-1");

    const { code, message } = await driver.createMachine(request).catch((error) => error);
    expect([code, message]).toEqual(["InvalidArgument", expect.stringMatching(/; and \d{4,} more faults$/)]);
    expect((await driver.listMachines(request)).machines).toEqual([]);
    await expect(driver.getMachineStatus(request)).rejects.toMatchObject({ code: "NotFound" });
    expect((await driver.deleteMachine(request)).report?.parts).toEqual([]);
  });

  it("with over 10,000 keys in its Secret is refused", async () => {
    const { sample, driver } = await start();
    await expect(driver.createMachine(requestFor({ ...sample, secret: many("k", 10_001) }, "m"))).rejects.toMatchObject(
      {
        code: "InvalidArgument",
        message: "secret: has 10001 keys; the limit is 10000",
      },
    );
  });
});
