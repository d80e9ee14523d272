import type { CloudObject } from "../../src/conformance/harness.js";
import type { OpenStackSimulator } from "../../src/simulators/openstack/simulator.js";
import type { Mischief } from "../faults/mischief.js";
import type { OpenStackApi } from "../lab/openstack-api.js";
import { withoutOne } from "./omit.js";

/** `api` must reach every project. */
export function openstackMischief(simulator: OpenStackSimulator, api: OpenStackApi): Mischief {
  const { env } = simulator;
  const REFUSALS = [400, 404, 409];
  return {
    stop: ({ id }) => api.call("compute", "POST", `/servers/${id}/action`, { "os-stop": null }, REFUSALS),
    async boot({ id: uuid }, stay) {
      const disks = [{ boot_index: 0, source_type: "volume", destination_type: "volume", uuid }];
      const server = { name: "rescue", flavorRef: env.flavor.id, block_device_mapping_v2: disks };
      const made = await api.call("compute", "POST", "/servers", { server }, REFUSALS);
      if (!made) return;
      await stay();
      await api.remove("servers", made.server.id);
    },
    renameDisk: ({ id }, name) => api.call("volumev3", "PUT", `/volumes/${id}`, { volume: { name } }, REFUSALS),
    setStorage: (state) => simulator.quota("volumes", state === "full" ? simulator.state().volumes.size : -1),
    setQuota(of, spare) {
      const name = ({ volumes: "volumes", ports: "port", servers: "instances" } as const)[of];
      simulator.quota(name, spare === undefined ? -1 : simulator.state()[of].size + spare);
    },
    omitOne({ pathname }, text) {
      const [, key] = /\/(servers|volumes|ports)(\/detail)?$/.exec(pathname) ?? [];
      return key ? withoutOne(text, key, ({ id }) => id) : undefined;
    },
  };
}

/** Judges the two marks by the design's words, and with none of the provider's code. */
export function diskOf(simulator: OpenStackSimulator, id: string): CloudObject["disk"] {
  const volume = simulator.state().volumes.get(id);
  if (!volume) return undefined;
  const { name, metadata, updatedAt, booted = false, attachment } = volume;
  const updated = `${new Date(updatedAt).toISOString().slice(0, 19)}.000000`;
  const marked =
    metadata["mcm-driver.unused"] === `${id} ${updated}` || metadata["mcm-driver.doomed"] === `${id} ${name}`;
  return { booted, heldBy: attachment?.serverId, markedForRemoval: marked && name === metadata["mcm-driver.machine"] };
}
