import { pino } from "pino";
import { onTestFinished, vi } from "vitest";
import * as z from "zod";
import type { TestClass } from "../../src/conformance/harness.js";
import { createTestClock } from "../../src/conformance/test-clock.js";
import { createDriver, type DriverOptions } from "../../src/driver/driver.js";
import type { Provider, ProviderEntry, ProviderModule } from "../../src/kit/module.js";
import { faultsOf } from "../../src/kit/schema.js";

export const stubClass: TestClass = {
  provider: "Stub",
  zone: "a",
  providerSpec: { size: 1 },
  secret: { password: "correct horse", userData: "bootstrap-token: abc.def" },
};

/** A logger at its most talkative, and all that it wrote. */
export function captureLog() {
  const lines: string[] = [];
  return { lines, log: pino({ level: "trace" }, { write: (line: string) => void lines.push(line) }) };
}

/** A driver whose only provider has no cloud: each of its methods is a mock that succeeds. */
export function startStubDriver(changes: Partial<ProviderModule> = {}, options: Partial<DriverOptions> = {}) {
  const info = {
    providerID: "stub:///1",
    nodeName: "node-1",
    addresses: [{ type: "InternalIP", address: "192.0.2.1" }],
  };
  const provider = {
    createMachine: vi.fn<Provider["createMachine"]>(async () => info),
    getMachineStatus: vi.fn<Provider["getMachineStatus"]>(async () => ({ state: "finished", ...info })),
    deleteMachine: vi.fn<Provider["deleteMachine"]>(async () => ({ parts: [] })),
    previewDeletion: vi.fn<Provider["previewDeletion"]>(async () => ({ parts: [] })),
    listMachines: vi.fn<Provider["listMachines"]>(async () => ({ machines: [], parts: [] })),
    takeStock: vi.fn<Provider["takeStock"]>(async () => ({ hasServer: false, kept: [] })),
    releaseKept: vi.fn<Provider["releaseKept"]>(async () => []),
    check: vi.fn<Provider["check"]>(async () => []),
    close: vi.fn<Provider["close"]>(async () => {}),
  };
  const specSchema = z.strictObject({ size: z.int(), tags: z.record(z.string(), z.string()).optional() });
  const module: ProviderModule = {
    specSchema,
    secretSchema: z.object({}),
    confidentialKeys: ["password"],
    tagsPath: ["tags"],
    tagSchemas: {},
    holdsOnShortage: true,
    createReturnsEarly: false,
    reusesIDs: false,
    variablesUsed: () => [],
    validate: ({ spec }) => faultsOf(specSchema, spec, ["providerSpec"]),
    accessOf: () => undefined,
    cloudOf: ({ secret }) => String(secret.cloud),
    createProvider: () => provider,
    ...changes,
  };
  const load = vi.fn(async () => module);
  const entry: ProviderEntry = { name: "Stub", volumeID: ({ stubVolume }) => stubVolume as string | undefined, load };
  const clock = createTestClock();
  const { log, lines } = captureLog();
  const driver = createDriver({ providers: [entry], log, clock, env: {}, ...options });
  onTestFinished(() => driver.close());
  return { driver, provider, load, clock, lines };
}
