/** Cloud state as the released driver leaves it, which today's must adopt and delete. */
import { expect, it } from "vitest";
import { outcomeOf } from "../../src/conformance/calls.js";
import { expectForeignDiskSpared } from "../../src/conformance/cases/not-ours.js";
import type { Backend } from "../../src/conformance/harness.js";
import { type Rig, withRig } from "../../src/conformance/rig.js";
import type { DriverApi } from "../../src/driver/api.js";
import { DriverError } from "../../src/kit/errors.js";
import type { ReleasedDriver } from "../support/released.js";

/** Gives a test that runs `before` on the released driver, and `after` on today's. */
export function upgradesOf(backend: Backend, released: Promise<ReleasedDriver>) {
  return <T>(before: (rig: Rig) => Promise<T>, after: (rig: Rig, made: T) => Promise<void>) =>
    () =>
      withRig(backend, async (rig) => {
        const { providers, startDriver } = await released;
        await rig.driver.close();
        const driver = await startDriver({ providers, clock: rig.clock, env: rig.harness.machineClass.env });
        rig.driver = { ...driver, api: withTodaysErrors(driver.api) };
        const made = await before(rig);
        await rig.restart();
        await after(rig, made);
      });
}

export async function refuse(rig: Rig) {
  const name = rig.calls.newName();
  await rig.harness.setCapacity("full");
  expect(await outcomeOf(rig.calls.create(name))).toMatchObject({ code: "ResourceExhausted" });
  const kept = await rig.resources(name);
  expect(kept.map(({ kind }) => kind).sort()).toEqual(rig.backend.keptInShortage.toSorted());
  return { name, kept };
}

export function describeReleasedState(backend: Backend, released: Promise<ReleasedDriver>) {
  const upgrading = upgradesOf(backend, released);
  const finish = (rig: Rig) => rig.machine();

  it(
    `${backend.name}: a finished machine is listed, has its status, is adopted, and is deleted by its ID`,
    upgrading(finish, async ({ calls, harness }, { name, providerID }) => {
      const before = (await harness.resources()).map(({ id }) => id).sort();
      expect(await calls.list()).toEqual([{ name, providerId: providerID, leftover: false }]);
      expect(await calls.status(name, { providerID })).toMatchObject({ providerId: providerID });
      expect(await calls.create(name)).toMatchObject({ providerId: providerID });
      expect((await harness.resources()).map(({ id }) => id).sort()).toEqual(before);
      await calls.delete(name, { providerID });
      expect(await harness.resources()).toEqual([]);
    }),
  );

  it(
    `${backend.name}: a finished machine without a Machine is collected whole`,
    upgrading(finish, async (rig) => {
      await rig.calls.sweep();
      expect(await rig.resources()).toEqual([]);
    }),
  );

  if (!backend.lacks.attachForeignDisk) {
    it(`${backend.name}: somebody's disk on a finished machine survives`, upgrading(finish, expectForeignDiskSpared));
  }

  it(
    `${backend.name}: what a shortage kept is used by the next attempt`,
    upgrading(refuse, async (rig, { name, kept }) => {
      await rig.harness.setCapacity("free");
      const { parts, providerID } = await rig.machine(name);
      // The ISO's name holds the namespace now, so it is uploaded again.
      const reusable = kept.filter(({ kind }) => kind !== "iso");
      expect(parts.map(({ id }) => id)).toEqual(expect.arrayContaining(reusable.map(({ id }) => id)));
      await rig.calls.delete(name, { providerID });
      expect(await rig.resources()).toEqual([]);
    }),
  );

  it(
    `${backend.name}: what a shortage kept goes with its Machine`,
    upgrading(refuse, async (rig, { name }) => {
      await rig.calls.delete(name);
      expect(await rig.resources()).toEqual([]);
    }),
  );
}

/** The suite tells a call's failure by today's error class. */
function withTodaysErrors(api: DriverApi): DriverApi {
  const rethrow = ({ code, message }: DriverError) => Promise.reject(new DriverError(code, message));
  const methods = Object.entries(api).map(([name, call]) => [
    name,
    (...args: unknown[]) => call(...args).catch(rethrow),
  ]);
  return Object.fromEntries(methods);
}
