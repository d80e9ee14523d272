import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, it } from "vitest";
import { createAuthority } from "../../../test/support/certificates.js";
import { secureContextFor } from "./secure-context.js";

it("is shared exactly by those who trust and present the same certificates", async () => {
  const [ours, theirs] = await Promise.all([createAuthority("ours"), createAuthority("theirs")]);
  const [first, second] = await Promise.all([ours.issue("first"), ours.issue("second")]);
  const settings = [{}, { ca: ours.cert }, { ca: theirs.cert }, first, second, { ...first, ca: ours.cert }];
  const contexts = [...settings, ...settings].map((tls) => secureContextFor({ ...tls }, {}));
  expect(contexts.map((context) => contexts.indexOf(context))).toEqual([...settings.keys(), ...settings.keys()]);
});

it("ends with its last user", async () => {
  const context = new WeakRef(secureContextFor({ ca: (await createAuthority()).cert }, {}));
  await setImmediate();
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  expect(context.deref()).toBeUndefined();
});
