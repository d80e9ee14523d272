import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT, start } from "../e2e/support/processes.js";

/** examples/external/service.ts as a process, with a folder of its own. It runs from `start` to `stop`. */
export async function openService(kubeconfig: string, namespace: string, root = ROOT) {
  const folder = await mkdtemp(join(tmpdir(), "external-instances-"));
  const full = join(folder, "FULL");
  let running: ReturnType<typeof start> | undefined;

  async function stop() {
    await running?.stop("SIGKILL");
  }

  return {
    folder,
    start() {
      const args = ["--import", "tsx", join(root, "examples/external/service.ts"), namespace, folder];
      running = start(process.execPath, args, { KUBECONFIG: kubeconfig });
    },
    stop,
    /** Each is `<request's name>_<Machine's UID>`. */
    instances: async () => (await readdir(folder)).filter((file) => file !== "FULL"),
    userDataOf: (instance: string) => readFile(join(folder, instance), "utf8"),
    setCapacity: (state: "full" | "free") => (state === "full" ? writeFile(full, "") : rm(full, { force: true })),
    async close() {
      await stop();
      await rm(folder, { recursive: true, force: true });
    },
  };
}
