import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** These replace a module or patch Node's own, so each needs a process to itself. */
const PATCHING = ["src/providers/external/entry.test.ts", "src/support/http/{client,transport}.test.ts"];

/**
 * The files that delete cloud resources, or decide what may be deleted. Tests must reach every line and function in
 * them. The number is how many branches of the file may stay uncovered, such as the default for an absent field.
 */
const DELETING = {
  "src/driver": {
    "cover.ts": 0,
    "driver.ts": 2,
    "hold.ts": 3,
    "hold-rules.ts": 0,
    "late-writes.ts": 0,
    "leftovers.ts": 0,
    "machines.ts": 0,
    "release.ts": 1,
  },
  "src/kit": {
    "ownership.ts": 0,
    "remains.ts": 0,
  },
  "src/providers/external": {
    "api/machines.ts": 0,
    "api/secrets.ts": 1,
    "create.ts": 0,
    "delete.ts": 0,
    "list.ts": 0,
    "ownership.ts": 0,
    "request.ts": 2,
    "withdraw.ts": 0,
  },
  "src/providers/openstack": {
    "adopt.ts": 0,
    "api/cinder.ts": 0,
    "api/neutron.ts": 2,
    "api/nova.ts": 0,
    "api/service.ts": 0,
    "attachments.ts": 0,
    "build.ts": 0,
    "create.ts": 0,
    "delete.ts": 0,
    "finish.ts": 0,
    "known-servers.ts": 0,
    "launch.ts": 0,
    "list.ts": 1,
    "own-quota.ts": 0,
    "ownership.ts": 2,
    "parts.ts": 2,
    "ports.ts": 0,
    "proof.ts": 0,
    "release.ts": 0,
    "root-volume.ts": 1,
    "servers.ts": 0,
    "survey.ts": 0,
    "volumes.ts": 0,
  },
  "src/providers/proxmox": {
    "api/connection.ts": 1,
    "boot.ts": 2,
    "change.ts": 0,
    "create.ts": 1,
    "delete.ts": 1,
    "disks.ts": 2,
    "failed-clones.ts": 0,
    "find.ts": 0,
    "ha.ts": 0,
    "half-destroyed.ts": 0,
    "isos.ts": 1,
    "list.ts": 0,
    "migrate.ts": 0,
    "move.ts": 1,
    "ownership.ts": 0,
    "parts.ts": 0,
    "power.ts": 0,
  },
  "src/providers/shared": {
    "namespace-mark.ts": 0,
    "unstarted-clones.ts": 0,
  },
  "src/providers/stackit": {
    "api/connection.ts": 2,
    "attachments.ts": 1,
    "boot-volumes.ts": 0,
    "create.ts": 1,
    "delete.ts": 0,
    "find.ts": 0,
    "list.ts": 0,
    "ownership.ts": 0,
    "parts.ts": 2,
  },
  "src/providers/vsphere": {
    "api/tasks.ts": 3,
    "delete.ts": 1,
    "disks.ts": 3,
    "find.ts": 0,
    "list.ts": 0,
    "move.ts": 4,
    "ownership.ts": 1,
    "parts.ts": 3,
    "power.ts": 0,
    "steps.ts": 0,
  },
};

function deletingThresholds() {
  const entries = Object.entries(DELETING).flatMap(([folder, files]) =>
    Object.entries(files).map(([file, uncovered]) => {
      const path = `${folder}/${file}`;
      // Vitest passes a threshold that matches no file.
      if (!existsSync(new URL(path, import.meta.url))) throw new Error(`DELETING names ${path}, which does not exist`);
      // A negative threshold is a count, and a positive one a percentage.
      return [path, { lines: 100, functions: 100, branches: uncovered > 0 ? -uncovered : 100 }];
    }),
  );
  return Object.fromEntries(entries);
}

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
