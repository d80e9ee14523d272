import { onTestFinished } from "vitest";
import { formatManifests } from "../../src/cli/manifests/write.js";
import { startOpenStackSimulator } from "../../src/simulators/openstack/simulator.js";
import { systemClock } from "../../src/support/clock.js";
import { folderWith } from "./command.js";

/** An OpenStack simulator without delays, and a folder whose class.yaml points at it. */
export async function cloudAndClass(edit: (manifests: string) => string = (text) => text) {
  const cloud = await startOpenStackSimulator({ clock: systemClock });
  onTestFinished(() => cloud.close());
  cloud.delay("spawn", 0);
  cloud.delay("volume", 0);
  const manifests = edit(formatManifests(cloud.sampleClass()));
  const writes = () => cloud.requests.filter(({ method, path }) => method !== "GET" && !path.includes("/auth/tokens"));
  return { cloud, manifests, writes, cwd: folderWith({ "class.yaml": manifests }) };
}
