/** A provider without the driver around it, so that no hold stands between a test and an attempt. */
import { pino } from "pino";
import type { TestClass } from "../../src/conformance/harness.js";
import type { ProviderEntry } from "../../src/kit/module.js";
import type { Part } from "../../src/kit/parts.js";
import type { MachineCall } from "../../src/kit/provider.js";
import type { Clock } from "../../src/support/clock.js";
import { createHttpClient } from "../../src/support/http/client.js";
import type { TlsOptions, Transport } from "../../src/support/http/types.js";
import { createController } from "../../src/support/signals.js";

export type BareProvider = Awaited<ReturnType<typeof startProvider>>;

export async function startProvider(
  entry: ProviderEntry,
  clock: Clock,
  connect: (tls: TlsOptions) => Transport,
  log = pino({ level: "silent" }),
) {
  const shutdown = createController();
  const provider = (await entry.load()).createProvider({
    clock,
    env: {},
    log,
    signal: shutdown.signal,
    createHttpClient: (tls) => createHttpClient({ transport: connect(tls), clock, observe() {} }),
  });

  function callFor(name: string, machineClass: TestClass, signal = shutdown.signal): MachineCall {
    const { name: className = "pool-a", namespace = "default", providerSpec, secret } = machineClass;
    return {
      machineClass: { name: className, namespace },
      spec: JSON.parse(JSON.stringify(providerSpec)),
      secret: Object.fromEntries(Object.entries(secret).map(([key, value]) => [key, Buffer.from(value)])),
      machine: { name, namespace, uid: `uid-of-${name}`, providerID: "", labels: {}, annotations: {} },
      signal,
      log,
      progress() {},
      made() {},
      reused() {},
      fellBack() {},
    };
  }

  return {
    calls: provider,
    callFor,
    create: (name: string, machineClass: TestClass) => provider.createMachine(callFor(name, machineClass)),
    stock: (name: string, machineClass: TestClass) => provider.takeStock(callFor(name, machineClass)),
    release: (name: string, machineClass: TestClass, parts: readonly Part[], signal?: AbortSignal) =>
      provider.releaseKept(callFor(name, machineClass, signal), parts),
    async close() {
      await provider.close();
      shutdown.abort();
    },
  };
}
