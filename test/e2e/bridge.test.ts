/** The bridge on a real API server, with no cloud: how it starts, fails, ends and passes errors on. */
import { constants, open as openFile, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { ServerCredentials } from "@grpc/grpc-js";
import { describe, inject, it, type TestContext } from "vitest";
import type { DriverApi } from "../../src/driver/api.js";
import { createGrpcServer } from "../../src/driver/grpc/server.js";
import { CODES, type Code, DriverError } from "../../src/kit/errors.js";
import { checkOutReleased, tableRows } from "../support/released.js";
import { selfSigned } from "./support/certificate.js";
import { freePort, run, start, type Variables } from "./support/processes.js";
import { type Controller, gardenerArguments, openSite, type Site } from "./support/site.js";

const released = checkOutReleased();

async function open({ onTestFinished }: TestContext) {
  const site = await openSite({ name: "bridge", command: inject("command"), kubelet: false });
  onTestFinished(() => site.close());
  return site;
}

function awaitHealth(site: Site, sidecar: Controller, status: number) {
  return site.waitFor(
    `/healthz to be ${status}`,
    async () => (await fetch(`${sidecar.url}/healthz`)).status === status,
  );
}

function awaitFailure(site: Site, machine: string) {
  return site.waitFor(
    `${machine} to fail`,
    async () => (await site.kube.get("Machine", machine))?.status?.lastOperation,
  );
}

describe.concurrent("the bridge", () => {
  it("takes every flag of the released manual", async (context) => {
    const flags = tableRows(released, "docs/sidecar.md").flatMap(({ key }) => key.match(/--[a-z-]+/g) ?? []);
    const help = start((await open(context)).bridge, ["--help"]);
    await help.exited;
    context.expect(flags).toHaveLength(6);
    for (const flag of flags) context.expect(help.log()).toContain(`  ${flag} `);
  });

  it("ends with one line that names a bad setting, or why the driver cannot start", async (context) => {
    const site = await open(context);
    const broken = join(site.folder, "broken");
    await writeFile(broken, "}{\n");
    const cases: [string[], Variables, number, RegExp][] = [
      [["--no-such-flag"], {}, 2, /unknown flag: --no-such-flag/],
      [["--resource-exhausted-retry=30"], {}, 2, /--resource-exhausted-retry.*missing unit/],
      [["--machine-creation-timeout=-1m"], {}, 2, /creation timeout should be a non-negative/],
      [[], { MCM_DRIVER_RESOURCE_EXHAUSTED_RETRY: "1d" }, 2, /MCM_DRIVER_RESOURCE_EXHAUSTED_RETRY must be/],
      [["--resource-exhausted-timeout=-1m"], {}, 2, /--resource-exhausted-timeout must be 0 or more/],
      [[], { MCM_DRIVER_RESOURCE_EXHAUSTED_TIMEOUT: "1d" }, 2, /MCM_DRIVER_RESOURCE_EXHAUSTED_TIMEOUT must be/],
      [["--target-kubeconfig=/absent"], {}, 2, /--target-kubeconfig=\/absent: .*no such file/],
      [[`--control-kubeconfig=${broken}`], {}, 2, /--control-kubeconfig=.*broken: error loading/],
      [["--driver-bundle=/absent"], {}, 2, /--driver-bundle: .*no such file/],
      [[], { PATH: site.folder }, 1, /cannot start the driver: .*"node".*not found/],
      [[`--driver-bundle=${broken}`], {}, 1, /cannot start the driver: .*SyntaxError/],
      [[], { MCM_DRIVER_LOG_LEVEL: "loud" }, 1, /cannot start the driver: .*MCM_DRIVER_LOG_LEVEL/],
    ];
    const usual = gardenerArguments(site.namespace, await freePort(), site.kubeconfig, site.kubeconfig);
    for (const [args, env, status, reason] of cases) {
      const bridge = start(site.bridge, [...usual, ...args], env);
      context.expect(await bridge.exited, bridge.log()).toBe(status);
      context.expect(bridge.log()).toMatch(/^error: .+\n$/);
      context.expect(bridge.log()).toMatch(reason);
    }
  });

  it("hands the period over, and on SIGTERM lets the driver stop itself", async (context) => {
    const { expect } = context;
    const site = await open(context);
    const env = { MCM_DRIVER_RESOURCE_EXHAUSTED_RETRY: "5m" };

    const plain = await site.startSidecar({ env });
    const [driver] = await plain.childPids();
    expect((await readFile(`/proc/${driver}/cmdline`, "utf8")).split("\0").slice(-4)).toEqual([
      "serve",
      "--listen",
      "fd:3",
      "",
    ]);
    expect(await plain.stop("SIGTERM")).toBe(0);
    expect(plain.log()).toContain('"period":"5m"');
    expect(plain.log()).toContain('"reason":"SIGTERM"');

    const patient = await site.startSidecar({ env, args: ["--resource-exhausted-retry=30m"] });
    await patient.stop();
    expect(patient.log()).toContain('"period":"30m"');
    expect(patient.log()).not.toContain("creation timeout");
  });

  it("ends on SIGTERM though nobody reads its log", async (context) => {
    const site = await open(context);
    const path = join(site.folder, "log");
    await run("mkfifo", [path]);
    const pipe = await openFile(path, constants.O_RDWR | constants.O_NONBLOCK);
    context.onTestFinished(() => pipe.close());
    const sidecar = await site.startController("sh", (port) => [
      ...["-c", 'exec "$@" 2>"$0"', path, site.bridge],
      ...gardenerArguments(site.namespace, port, site.kubeconfig, site.kubeconfig),
    ]);
    for (let isFull = false; !isFull; )
      isFull = await pipe.write("\n").then(
        () => false,
        ({ code }) => code === "EAGAIN",
      );
    context.expect(await sidecar.stop("SIGTERM")).toBe(0);
  });

  it("fails /healthz for as long as the driver hangs", async (context) => {
    const site = await open(context);
    const sidecar = await site.startSidecar();
    const [driver] = await sidecar.childPids();
    process.kill(Number(driver), "SIGSTOP");
    await awaitHealth(site, sidecar, 500);
    process.kill(Number(driver), "SIGCONT");
    await awaitHealth(site, sidecar, 200);
    context.expect(await sidecar.childPids()).toEqual([driver]);
  });

  it("brings every code to lastOperation, whatever brackets its text has", async (context) => {
    const site = await open(context);
    // No cloud gives all sixteen codes, and our driver balances brackets itself, so this one is scripted.
    const scripted = {
      getMachineStatus: () => Promise.reject(new DriverError("NotFound", "no [such machine")),
      createMachine: ({ machine }) => Promise.reject(new DriverError(machine?.labels.code as Code, "a] b [c] [d")),
      listMachines: async () => ({ machines: [] }),
    } satisfies Partial<DriverApi>;
    const server = createGrpcServer(scripted as unknown as DriverApi);
    const endpoint = `unix:${join(site.folder, "driver.sock")}`;
    await promisify(server.bindAsync.bind(server))(endpoint, ServerCredentials.createInsecure());
    context.onTestFinished(() => server.forceShutdown());

    await site.applyClass({ name: "any", provider: "scripted", providerSpec: {} });
    const machines = new Map<string, string>();
    for (const code of CODES.slice(1)) {
      const name = await site.createMachine("any");
      await site.kube.patch("Machine", name, { metadata: { labels: { code } } });
      machines.set(code, name);
    }
    await site.startSidecar({ args: [`--driver-endpoint=${endpoint}`] });

    context.expect(machines.size).toBe(16);
    for (const [code, name] of machines) {
      context.expect(await awaitFailure(site, name)).toMatchObject({
        type: "Create",
        state: "Failed",
        errorCode: code,
        description: `Cloud provider message - machine codes error: code = [${code}] message = [a) b [c] (d]`,
      });
    }
  });

  it("uses a driver elsewhere over mutual TLS, and outlives its restart", async (context) => {
    const site = await open(context);
    const [ours, theirs] = await Promise.all([selfSigned(site.folder, "bridge"), selfSigned(site.folder, "driver")]);
    const endpoint = `127.0.0.1:${await freePort()}`;
    const serve = () => {
      const tls = [`--tls-cert=${theirs.cert}`, `--tls-key=${theirs.key}`, `--tls-ca=${ours.cert}`];
      const driver = start(process.execPath, [inject("command"), "serve", `--listen=${endpoint}`, ...tls]);
      context.onTestFinished(async () => void (await driver.stop()));
      return driver;
    };
    const first = serve();
    const tls = [`--driver-tls-cert=${ours.cert}`, `--driver-tls-key=${ours.key}`, `--driver-tls-ca=${theirs.cert}`];
    const sidecar = await site.startSidecar({ args: [`--driver-endpoint=${endpoint}`, ...tls] });
    context.expect(await sidecar.childPids()).toEqual([]);

    await first.stop();
    await awaitHealth(site, sidecar, 500);
    serve();
    await awaitHealth(site, sidecar, 200);
    await site.applyClass({ name: "odd", provider: "unheard-of", providerSpec: {} });
    const { errorCode, description } = await awaitFailure(site, await site.createMachine("odd"));
    context.expect([errorCode, description]).toEqual(["InvalidArgument", context.expect.stringContaining("provider")]);
  });
});
