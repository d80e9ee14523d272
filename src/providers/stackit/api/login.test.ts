import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { startRig } from "../../../../test/stackit/rig.js";
import { MINUTE } from "../../../support/clock.js";

type Rig = Awaited<ReturnType<typeof startRig>>;

const credentialsOf = (rig: Rig) => JSON.parse(rig.classWith().secret["serviceaccount.json"]).credentials;

const withCredentials = (rig: Rig, change: object) =>
  rig.classWith({}, { "serviceaccount.json": JSON.stringify({ credentials: { ...credentialsOf(rig), ...change } }) });

describe("a token", () => {
  it("serves all calls under its key, and is renewed before it expires", async () => {
    const { list, clock, simulator } = await startRig();
    await Promise.all([list(), list(), list()]);
    clock.advance(58 * MINUTE);
    await list();
    expect(simulator.tally().logins).toBe(1);
    clock.advance(1.5 * MINUTE);
    await list();
    expect(simulator.tally().logins).toBe(2);
    expect(simulator.requests.filter(({ status }) => status === 401)).toEqual([]);
  });

  it("stays out of an error that echoes it", async () => {
    const { list, simulator } = await startRig();
    await list();
    const [token] = simulator.cloud().tokens.keys();
    simulator.intercept(() => Response.json({ code: 400, msg: `bad header Bearer ${token}` }, { status: 400 }));
    await expect(list()).rejects.toThrow("bad header Bearer (redacted)");
  });
});

describe("a key", () => {
  it("that was rotated is used at once, with no restart", async () => {
    const { create, list, classWith, simulator } = await startRig();
    const before = classWith();
    await create("m-1", before);
    simulator.rotateKey();
    const requests = simulator.requests.length;
    await create("m-2", classWith());
    expect(simulator.requests[requests]).toMatchObject({ path: "/token", status: 200 });
    expect(simulator.requests.filter(({ status }) => status >= 400)).toEqual([]);
    await expect(list(before)).rejects.toMatchObject({ code: "Unauthenticated" });
  });

  it("names the token endpoint, unless the variable does", async () => {
    const rig = await startRig({ STACKIT_TOKEN_BASEURL: undefined });
    expect(await rig.list()).toEqual([]);
    const overridden = await startRig();
    const elsewhere = withCredentials(overridden, { tokenEndpoint: `${overridden.simulator.url}/elsewhere` });
    expect(await overridden.list(elsewhere)).toEqual([]);
  });

  it("may leave its private part to a variable or a file", async () => {
    const { privateKey } = credentialsOf(await startRig());
    const folder = await mkdtemp(join(tmpdir(), "stackit-key-"));
    onTestFinished(() => rm(folder, { recursive: true }));
    const file = join(folder, "key.pem");
    await writeFile(file, privateKey.replaceAll("\n", "\r\n"));
    for (const env of [{ STACKIT_PRIVATE_KEY: privateKey }, { STACKIT_PRIVATE_KEY_PATH: file }]) {
      const rig = await startRig(env);
      expect(await rig.list(withCredentials(rig, { privateKey: undefined }))).toEqual([]);
    }
  });

  it("may be saved with a BOM and CRLF", async () => {
    const rig = await startRig();
    const file = `\uFEFF${JSON.stringify({ credentials: credentialsOf(rig) }, null, 2).replaceAll("\n", "\r\n")}\r\n`;
    expect(await rig.list(rig.classWith({}, { "serviceaccount.json": file }))).toEqual([]);
  });

  it("that is unusable is named, and not shown", async () => {
    const rig = await startRig();
    const error = await rig.list(withCredentials(rig, { privateKey: "hunter2-hunter2" })).catch((caught) => caught);
    expect(error.code).toBe("InvalidArgument");
    expect(error.message).toMatch(/^secret.serviceaccount.json.privateKey: must give an RSA private key/);
    expect(error.message + rig.logs.join()).not.toContain("hunter2");
    await expect(rig.list(withCredentials(rig, { kid: undefined }))).rejects.toThrow("with kid, iss, sub and aud");
    expect(rig.simulator.requests).toEqual([]);
  });

  it("is not needed with STACKIT_NO_AUTH", async () => {
    const { list, classWith, simulator } = await startRig({ STACKIT_NO_AUTH: "true" });
    const seen: (string | null)[] = [];
    simulator.intercept(({ headers }) => {
      seen.push(headers.get("authorization"));
      return Response.json({ items: [] });
    });
    await list(classWith({}, { "serviceaccount.json": "{}" }));
    expect(seen).toEqual([null, null, null]);
  });
});
