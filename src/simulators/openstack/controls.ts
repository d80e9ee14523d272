import { SECOND } from "../../support/clock.js";
import { Timeline } from "../shared/timeline.js";
import { createVolume } from "./cinder/volumes.js";
import { issueToken } from "./keystone.js";
import type { Cloud, Failure, QuotaName, User } from "./model.js";
import { createPort, deletePort } from "./neutron/ports.js";
import { createServer } from "./nova/create.js";
import { defaultSettings, type Seed } from "./seed.js";

/**
 * Lets tests change how the cloud behaves, from the clock's current time on. The first seven methods match the commands
 * of the real lab in test/lab/openstack.
 */
export interface Controls {
  capacity(state: "full" | "free"): void;
  hosts(state: "disabled" | "enabled"): void;
  /** -1 is unlimited. */
  quota(name: QuotaName, limit: number): void;
  delay(what: "spawn" | "volume", seconds: number): void;
  fail(what: Failure, state: "on" | "off"): void;
  /** Removes every server, port and volume at once. */
  clean(): void;
  token(): string;
  /** Caps the pages of every list. Undefined restores the services' defaults. */
  pageSize(size: number | undefined): void;
  softDelete(state: "on" | "off"): void;
  /** Makes the Nova cell of these servers unreachable, and that of all other servers reachable. */
  cellDown(serverIds: string[]): void;
  revokeTokens(): void;
  /** Adds running servers of another cluster, each with a port and a root volume. */
  addForeign(count: number): void;
}

export function createControls(cloud: Cloud, seed: Seed): Controls {
  const { settings, timeline } = cloud;

  /** Wraps a change so that background work which is already due runs first, under the old settings. */
  function fromNow<A extends unknown[]>(change: (...values: A) => unknown): (...values: A) => void {
    return (...values: A): void => {
      timeline.catchUp();
      change(...values);
    };
  }

  return {
    capacity: fromNow((state) => Object.assign(settings, { full: state === "full" })),
    hosts: fromNow((state) => Object.assign(settings, { hostsDisabled: state === "disabled" })),
    quota: fromNow((name, limit) => Object.assign(settings.quotas, { [name]: limit })),
    delay: fromNow((what, seconds) => Object.assign(settings.delayMs, { [what]: seconds * SECOND })),
    fail: fromNow((what, state) => settings.failing[state === "on" ? "add" : "delete"](what)),
    clean: fromNow(() => {
      for (const port of cloud.ports.values()) deletePort(cloud, port);
      cloud.servers.clear();
      cloud.volumes.clear();
    }),
    token: (): string => issueToken(cloud, cloud.users[0] as User).token,
    pageSize: fromNow((pageSize) => Object.assign(settings, { pageSize })),
    softDelete: fromNow((state) => Object.assign(settings, { softDelete: state === "on" })),
    cellDown: fromNow((serverIds) => {
      for (const server of cloud.servers.values()) server.cellDown = serverIds.includes(server.id);
    }),
    revokeTokens: (): void => cloud.tokens.clear(),
    addForeign: fromNow((count) => addForeign(cloud, seed, count)),
  };
}

/** Creates the servers in the ordinary way, but on a separate timeline in the past, so that they are ready at once. */
function addForeign(cloud: Cloud, seed: Seed, count: number): void {
  const { timeline, settings } = cloud;
  let now = timeline.now() - 60 * SECOND;
  cloud.timeline = new Timeline({ now: () => now, sleep: () => Promise.resolve() });
  cloud.settings = defaultSettings();
  const began = now;
  const metadata = { "kubernetes.io-cluster-shoot--other--cluster": "1", "kubernetes.io-role-node": "1" };
  const letFinish = (): void => {
    now += 10 * SECOND;
    cloud.timeline.catchUp();
  };
  try {
    for (let index = 0; index < count; index++) {
      now = began;
      const name = `foreign-${cloud.serial}`;
      const port = createPort(cloud, seed.project.id, { name, network_id: seed.network.id });
      port.tags = Object.keys(metadata);
      const volume = createVolume(cloud, seed.project.id, {
        name,
        size: 1,
        imageRef: seed.image.id,
        metadata: { ...metadata },
      });
      letFinish();
      createServer(cloud, seed.project.id, {
        server: {
          name,
          flavorRef: seed.flavor.id,
          metadata: { ...metadata },
          networks: [{ port: port.id }],
          block_device_mapping_v2: [{ boot_index: 0, source_type: "volume", uuid: volume.id }],
        },
      });
      letFinish();
    }
  } finally {
    Object.assign(cloud, { timeline, settings });
  }
}
