import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { deletingThresholds } from "./test/support/deleting-code.js";

/** These replace a module or patch Node's own, so each needs a process to itself. */
const PATCHING = ["src/providers/external/entry.test.ts", "src/support/http/{client,transport}.test.ts"];

/** A suite on a real service. Its knobs affect every user of that service, so files run one at a time. */
function serviceSuite(name: string, overrides = {}) {
  return {
    test: {
      name,
      include: [`test/${name}/**/*.test.ts`],
      fileParallelism: false,
      testTimeout: 600_000,
      hookTimeout: 600_000,
      ...overrides,
    },
  };
}

/**
 * A suite that needs nothing but Node. Much of it waits for sockets and processes, so there are more workers than cores.
 * Each worker loads the source once, for all of its files.
 */
function localSuite(name: string, include: string[], overrides = {}) {
  const workers = { maxWorkers: availableParallelism() + 2, isolate: false };
  return { test: { name, include, ...workers, testTimeout: 120_000, hookTimeout: 120_000, ...overrides } };
}

export default defineConfig({
  test: {
    globalSetup: ["test/support/build-command.ts"],
    coverage: {
      include: ["src/**/*.ts"],
      exclude: ["src/driver/generated/**", "src/simulators/**", "**/*.test.ts"],
      reporter: ["text-summary", "html"],
      thresholds: deletingThresholds(),
    },
    projects: [
      localSuite("unit", ["src/**/*.test.ts", "test/cli/**/*.test.ts"], { exclude: PATCHING }),
      localSuite("unit-isolated", PATCHING, { isolate: true }),
      localSuite("conformance", ["test/conformance/**/*.test.ts"]),
      localSuite("faults", ["test/faults/**/*.test.ts"]),
      // One of them takes over a hundred schedules, beside the lab's suites in CI.
      localSuite("mutants", ["test/faults/mutants.check.ts"], { testTimeout: 600_000 }),
      // A quarter of a million calls, which is too long for `npm test`.
      localSuite("fleet", ["test/faults/fleet.check.ts"], { testTimeout: 1_200_000 }),
      serviceSuite("contract"),
      serviceSuite("released"),
      serviceSuite("openstack"),
      serviceSuite("vsphere"),
      // Its files mostly wait, so two run at a time. Those that use the OpenStack lab take turns on it.
      serviceSuite("e2e", {
        globalSetup: ["test/e2e/support/global-setup.ts"],
        fileParallelism: true,
        maxWorkers: 2,
        sequence: { groupOrder: 1 },
      }),
      serviceSuite("install"),
      // The guest's CPU is emulated.
      serviceSuite("guest", { globalSetup: ["test/e2e/support/global-setup.ts"], testTimeout: 2_400_000 }),
    ],
  },
});
