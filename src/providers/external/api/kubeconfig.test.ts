import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { KUBECONFIG, startRig } from "../../../../test/external/rig.js";

describe("the control kubeconfig", () => {
  it("gives server, CA and token, also with a BOM and CRLF", async () => {
    const { driver, call, sent } = await startRig({ kubeconfig: `\uFEFF${KUBECONFIG.replaceAll("\n", "\r\n")}` });
    await driver.listMachines(call());
    expect(sent[0].url.origin).toBe("https://127.0.0.1:1");
    const expected = { headers: { authorization: "Bearer hunter2-token" }, tls: { ca: "the CA", insecure: false } };
    expect(sent).toMatchObject([expected, expected]);
  });

  it("may name a token file, whose rotation is followed", async () => {
    const kubeconfig = KUBECONFIG.replace("token: hunter2-token", "tokenFile: token");
    const { driver, call, sent, folder } = await startRig({ kubeconfig });
    onTestFinished(() => void vi.useRealTimers());
    for (const token of ["first", "second"]) {
      await writeFile(join(folder, "token"), `${token}\n`);
      vi.setSystemTime(Date.now() + 61_000);
      await driver.listMachines(call());
    }
    expect(sent.map(({ headers }) => headers.authorization)).toEqual([
      "Bearer first",
      "Bearer first",
      "Bearer second",
      "Bearer second",
    ]);
  });

  it.each([
    ["is not set", { env: { MCM_DRIVER_CONTROL_KUBECONFIG: "" } }, "must be the path"],
    ["is absent", { env: { MCM_DRIVER_CONTROL_KUBECONFIG: join(import.meta.dirname, "absent") } }, "(ENOENT)"],
    ["is broken", { kubeconfig: KUBECONFIG.replace("hunter2-token }", "hunter2-token ]") }, "(wrong format)"],
    ["has no context", { kubeconfig: KUBECONFIG.replace("context: control", "context: x") }, "no current context"],
    ["needs a proxy", { kubeconfig: KUBECONFIG.replace("server:", "proxy-url: x, server:") }, "not supported"],
  ])("that %s is refused by the variable's name, and not quoted", async (_, options, words) => {
    const { driver, call } = await startRig(options);
    const { code, message } = await driver.listMachines(call()).catch((error) => error);
    expect(code).toBe("InvalidArgument");
    expect(message).toMatch(/^MCM_DRIVER_CONTROL_KUBECONFIG: /);
    expect(message).toContain(words);
    expect(message).not.toContain("hunter2");
  });
});
