import { KUBERNETES_LAB, openCluster } from "./cluster.js";
import { run } from "./processes.js";

/** Builds and starts once what all files share. A lab that was already running is left running. */
export default async function setup(): Promise<() => Promise<void>> {
  const wasUp = await run(KUBERNETES_LAB, ["running"]).then(
    () => true,
    () => false,
  );
  await openCluster();
  return async () => {
    if (!wasUp) await run(KUBERNETES_LAB, ["down"]);
  };
}
