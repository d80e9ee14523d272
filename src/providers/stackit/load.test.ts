import { expect, it } from "vitest";
import { startRig } from "../../../test/stackit/rig.js";

it("reads each server once for ten classes in turn, and no other cluster's", async () => {
  const { create, list, classWith, simulator, servers } = await startRig();
  const classes = Array.from({ length: 10 }, (_, index) => ({ ...classWith(), name: `pool-${index}` }));
  const theirs = { ...classWith(), name: "theirs", namespace: "other" };
  await Promise.all([...classes, theirs].map((machineClass, index) => create(`m-${index}`, machineClass)));
  const answers: { id: string }[][] = [];
  simulator.intercept(async (_, pass) => {
    const response = await pass();
    answers.push((await response.clone().json()).items);
    return response;
  });
  for (const [index, one] of classes.entries()) expect(await list(one)).toMatchObject([{ name: `m-${index}` }]);

  const own = servers().filter(({ name }) => name !== "m-10");
  expect(
    answers
      .flat()
      .map(({ id }) => id)
      .sort(),
  ).toEqual(own.map(({ id }) => id).sort());
  // The early labels and the volumes are asked for once.
  expect(answers).toHaveLength(10 + 2);
});

it("answers a status while 16 deletes hang on their volumes", async () => {
  const { create, status, remove, simulator } = await startRig();
  const machines = await Promise.all(Array.from({ length: 17 }, (_, index) => create(`m-${index}`)));
  const [healthy, ...doomed] = machines;
  const hung: (() => void)[] = [];
  simulator.intercept(async ({ url }, pass) => {
    if (url.includes("/volumes/")) await new Promise<void>((resume) => hung.push(resume));
    return pass();
  });
  const deletes = doomed.map(({ nodeName, providerId }) => remove(nodeName, providerId));
  await expect.poll(() => hung.length, { timeout: 60_000 }).toBe(16);

  expect(await status(healthy.nodeName, healthy.providerId)).toEqual(healthy);
  simulator.intercept(undefined);
  for (const resume of hung) resume();
  await Promise.all(deletes);
});
