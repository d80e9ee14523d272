import { type Host, host } from "../shared/host.js";
import { capacityOf, SAMPLE_USER_DATA } from "../shared/sample.js";
import type { LoggedRequest, SampleClass, Simulator, SimulatorOptions } from "../shared/simulator.js";
import { Timeline } from "../shared/timeline.js";
import { createApp } from "./app.js";
import { type Controls, createControls } from "./controls.js";
import type { Cloud } from "./model.js";
import { createCloud, createSeed, endpointsAt, FLAVOR_SIZE, type OpenStackEnv } from "./seed.js";

export interface OpenStackSimulator extends Simulator, Host, Controls {
  env: OpenStackEnv;
  /** The live state, caught up with the clock. */
  state(): Cloud;
}

/** The patterns of the requests that `tally` counts, by label. Only accepted requests count. */
const TALLIES: Record<string, RegExp> = {
  logins: /^POST \/identity\/v3\/auth\/tokens/,
  "servers created": /^POST \/compute\/.*\/servers$/,
  "servers deleted": /^DELETE \/compute\/.*\/servers\/[^/]+$/,
  "volumes created": /^POST \/volume\/.*\/volumes$/,
  "volumes deleted": /^DELETE \/volume\/.*\/volumes\/[^/]+$/,
  "ports created": /^POST \/network\/v2\.0\/ports$/,
  "ports deleted": /^DELETE \/network\/v2\.0\/ports\/[^/]+$/,
};

/** Keystone, Nova, Cinder, Neutron and Glance as OpenStack Zed answers a project member, with one compute host. */
export async function startOpenStackSimulator(options: SimulatorOptions): Promise<OpenStackSimulator> {
  const timeline = new Timeline(options.clock);
  const seed = createSeed();
  const cloud = createCloud(seed, timeline);
  const server = await host(createApp(cloud), timeline, options);
  const endpoints = endpointsAt(server.url, seed.project.id);
  const env = { ...seed, authURL: endpoints.identity, endpoints };
  const controls = createControls(cloud, seed);

  function state(): Cloud {
    timeline.catchUp();
    return cloud;
  }

  return {
    ...server,
    ...controls,
    env,
    state,
    setCapacity: controls.capacity,
    sampleClass: (): SampleClass => sampleClass(env),
    tally: (): Record<string, number> => tally(server.requests),
    inventory(): Record<string, number> {
      const { servers, volumes, ports } = state();
      const existing = [...servers.values()].filter(({ status }) => status !== "DELETED");
      return { servers: existing.length, volumes: volumes.size, ports: ports.size };
    },
  };
}

function tally(requests: LoggedRequest[]): Record<string, number> {
  const accepted = requests.filter(({ status }) => status < 300).map(({ method, path }) => `${method} ${path}`);
  return Object.fromEntries(
    Object.entries(TALLIES).map(([label, pattern]) => [label, accepted.filter((line) => pattern.test(line)).length]),
  );
}

/** A MachineClass as Gardener's OpenStack extension renders it for a pool whose root volume has a type. */
function sampleClass(env: OpenStackEnv): SampleClass {
  return {
    provider: "OpenStack",
    zone: env.availabilityZone,
    nodeTemplate: {
      capacity: capacityOf(FLAVOR_SIZE.vcpus, FLAVOR_SIZE.ram),
      instanceType: env.flavor.name,
      region: env.region,
    },
    providerSpec: {
      apiVersion: "openstack.machine.gardener.cloud/v1alpha1",
      kind: "MachineProviderConfig",
      spec: {
        region: env.region,
        availabilityZone: env.availabilityZone,
        flavorName: env.flavor.name,
        keyName: env.keyPair,
        imageName: env.image.name,
        networkID: env.network.id,
        subnetIDs: [env.subnets.ipv4.id],
        podNetworkCIDRs: ["100.96.0.0/11"],
        securityGroups: [env.securityGroup.name],
        rootDiskSize: 50,
        rootDiskType: env.volumeType.name,
        tags: {
          "kubernetes.io-cluster-shoot--garden--demo": "1",
          "kubernetes.io-role-node": "1",
          "worker.gardener.cloud-pool": "worker",
        },
      },
    },
    secret: {
      authURL: env.authURL,
      domainName: env.domain.name,
      tenantName: env.project.name,
      username: env.user.name,
      password: env.user.password,
      userData: SAMPLE_USER_DATA,
    },
  };
}
