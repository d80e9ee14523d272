import { writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { buildPrograms } from "./build.js";
import type { Variables } from "./processes.js";
import type { Controller, Site } from "./site.js";

/** The manager and the sidecar under a host name of their own, as in a pod: it is their identity in a Lease. */
export async function startPod(site: Site, name: string, env: Variables): Promise<Controller[]> {
  async function named(program: string): Promise<string> {
    const script = join(site.folder, `${name}-${basename(program)}`);
    const text = `#!/bin/sh\nexec unshare --uts sh -c 'hostname ${name} && exec "$0" "$@"' '${program}' "$@"\n`;
    await writeFile(script, text, { mode: 0o755 });
    return script;
  }
  const [manager, sidecar] = [await named((await buildPrograms()).manager), await named(site.bridge)];
  return Promise.all([site.startManager({ binary: manager }), site.startSidecar({ binary: sidecar, env })]);
}
