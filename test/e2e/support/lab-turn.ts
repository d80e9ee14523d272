import { once } from "node:events";
import { createServer } from "node:net";
import type { Lab } from "../../lab/openstack.js";
import { waitFor } from "./processes.js";

/**
 * Files run side by side, and share the OpenStack lab's knobs and access log. So each that uses the lab begins with
 * `beforeAll(() => takeTurn(lab))`. The lock is an abstract socket, which cannot outlive its process.
 */
export async function takeTurn({ env }: Lab): Promise<() => void> {
  const tryToLock = () => {
    const server = createServer().listen(`\0mcm-driver-lab ${env.authURL}`).unref();
    return once(server, "listening").then(
      () => server,
      () => undefined,
    );
  };
  const lock = await waitFor("another file to be done with the OpenStack lab", tryToLock, { timeoutMs: 590_000 });
  return () => void lock.close();
}
