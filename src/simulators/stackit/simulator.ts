/** An in-process STACKIT project: the token service and the part of the IaaS API v2 that makes machines. */
import { type Host, host } from "../shared/host.js";
import { capacityOf, SAMPLE_USER_DATA } from "../shared/sample.js";
import type { SampleClass, Simulator, SimulatorOptions } from "../shared/simulator.js";
import { Timeline } from "../shared/timeline.js";
import { createApp } from "./app.js";
import * as catalog from "./catalog.js";
import type { Cloud } from "./model.js";
import { issueKey } from "./tokens.js";

const NO_HOST = "No valid host was found. There are not enough hosts available.";

export interface StackitSimulator extends Simulator, Host {
  /** The current state, which tests may read and change. */
  cloud(): Cloud;
  /** Revokes the service account's key with its tokens. `sampleClass` has the new one. */
  rotateKey(): void;
}

export async function startStackitSimulator(options: SimulatorOptions): Promise<StackitSimulator> {
  const timeline = new Timeline(options.clock);
  const state: Cloud = {
    timeline,
    servers: new Map(),
    nics: new Map(),
    volumes: new Map(),
    builtInNics: new Set(),
    keys: new Map(),
    tokens: new Map(),
    limits: { vcpu: 4000, ram: 4000 * 4096, nics: 2000, volumes: 2000, gigabytes: 200_000 },
    addressesGiven: 0,
    builds: "succeed",
    unseenMs: 0,
    bootVolumeFate: "deleted",
  };
  const served = await host(createApp(state), timeline, options);
  const tokenURL = `${served.url}/token`;
  let rotations = 0;
  let key = issueKey(state, rotations, tokenURL);

  function cloud(): Cloud {
    timeline.catchUp();
    return state;
  }

  function count(method: string, path: RegExp): number {
    return served.requests.filter((one) => one.method === method && path.test(one.path) && one.status < 300).length;
  }

  return {
    ...served,
    cloud,
    rotateKey(): void {
      state.keys.delete(key.id);
      key = issueKey(state, ++rotations, tokenURL);
    },
    sampleClass: (): SampleClass => sampleClass(served.url, key.file),
    setCapacity(capacity: "full" | "free"): void {
      state.builds = capacity === "full" ? { error: NO_HOST } : "succeed";
    },
    tally: (): Record<string, number> => ({
      logins: count("POST", /^\/token$/),
      "servers created": count("POST", /\/servers$/),
      "servers deleted": count("DELETE", /\/servers\//),
    }),
    inventory(): Record<string, number> {
      const { servers, volumes, nics } = cloud();
      return { servers: servers.size, volumes: volumes.size, NICs: nics.size };
    },
  };
}

function sampleClass(url: string, keyFile: string): SampleClass {
  const zone = `${catalog.REGION}-1`;
  return {
    provider: "stackit",
    zone,
    nodeTemplate: { capacity: capacityOf(2, 4096), instanceType: "c2i.2", region: catalog.REGION },
    providerSpec: {
      region: catalog.REGION,
      availabilityZone: zone,
      machineType: "c2i.2",
      keypairName: catalog.KEYPAIR.name,
      networking: { networkId: catalog.NETWORK.id },
      allowedAddresses: ["100.96.0.0/11"],
      securityGroups: [catalog.SECURITY_GROUP.id],
      bootVolume: {
        size: 50,
        performanceClass: "storage_premium_perf4",
        source: { type: "image", id: catalog.IMAGE.id },
      },
      labels: { pool: "workers" },
    },
    secret: { "project-id": catalog.PROJECT_ID, "serviceaccount.json": keyFile, userData: SAMPLE_USER_DATA },
    env: { STACKIT_IAAS_ENDPOINT: url, STACKIT_TOKEN_BASEURL: `${url}/token` },
  };
}
