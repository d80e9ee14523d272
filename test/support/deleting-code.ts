import { existsSync } from "node:fs";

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
    "move.ts": 3,
    "ownership.ts": 1,
    "parts.ts": 3,
    "power.ts": 0,
    "steps.ts": 0,
  },
};

export function deletingThresholds() {
  const entries = Object.entries(DELETING).flatMap(([folder, files]) =>
    Object.entries(files).map(([file, uncovered]) => {
      const path = `${folder}/${file}`;
      // Vitest passes a threshold that matches no file.
      if (!existsSync(new URL(`../../${path}`, import.meta.url)))
        throw new Error(`DELETING names ${path}, which does not exist`);
      // A negative threshold is a count, and a positive one a percentage.
      return [path, { lines: 100, functions: 100, branches: uncovered > 0 ? -uncovered : 100 }];
    }),
  );
  return Object.fromEntries(entries);
}
