import { defineConfig } from "vitest/config";

const globalSetup = ["test/support/build-command.ts"];

/** A suite on a real service. Its knobs affect every user of that service, so files run one at a time. */
function serviceSuite(name: string) {
  return {
    test: {
      name,
      include: [`test/${name}/**/*.test.ts`],
      globalSetup,
      fileParallelism: false,
      testTimeout: 600_000,
      hookTimeout: 600_000,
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
      serviceSuite("contract"),
      serviceSuite("openstack"),
      serviceSuite("vsphere"),
      serviceSuite("e2e"),
      serviceSuite("install"),
    ],
  },
});
