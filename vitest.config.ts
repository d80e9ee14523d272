import { defineConfig } from "vitest/config";

const globalSetup = ["test/support/build-command.ts"];

/** A suite on a real service. Its knobs affect every user of that service, so files run one at a time. */
function serviceSuite(name: string, overrides = {}) {
  return {
    test: {
      name,
      include: [`test/${name}/**/*.test.ts`],
      globalSetup,
      fileParallelism: false,
      testTimeout: 600_000,
      hookTimeout: 600_000,
      ...overrides,
    },
  };
}

/** A suite that needs nothing but Node. */
function localSuite(name: string, ...include: string[]) {
  return { test: { name, include, globalSetup, testTimeout: 120_000, hookTimeout: 120_000 } };
}

export default defineConfig({
  test: {
    projects: [
      localSuite("unit", "src/**/*.test.ts", "test/cli/**/*.test.ts"),
      localSuite("conformance", "test/conformance/**/*.test.ts"),
      localSuite("faults", "test/faults/**/*.test.ts"),
      localSuite("mutants", "test/faults/mutants.check.ts"),
      serviceSuite("contract"),
      serviceSuite("released"),
      serviceSuite("openstack"),
      serviceSuite("vsphere"),
      // Its files mostly wait, and only one of them uses the OpenStack lab, so two run at a time.
      serviceSuite("e2e", {
        globalSetup: [...globalSetup, "test/e2e/support/global-setup.ts"],
        fileParallelism: true,
        maxWorkers: 2,
        sequence: { groupOrder: 1 },
      }),
      serviceSuite("install"),
    ],
  },
});
