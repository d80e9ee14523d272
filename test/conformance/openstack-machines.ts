/** OpenStack classes as Gardener renders them, and machines as upstream's provider makes them. */

import type { TestClass } from "../../src/conformance/harness.js";
import type { OpenStackEnv } from "../../src/simulators/openstack/seed.js";
import type { OpenStackApi } from "../lab/openstack-api.js";

/** The lab and the simulator describe themselves alike. */
export type CloudNames = OpenStackEnv;

export const POD_CIDRS = ["100.96.0.0/11", "fd00:96::/56"];

export function marksOf(cluster: string): Record<string, string> {
  return { [`kubernetes.io-cluster-${cluster}`]: "1", "kubernetes.io-role-node": "1" };
}

/** Dual stack with a typed root volume: the class with the most parts. */
export function classFor(env: CloudNames, cluster: string): TestClass {
  return {
    provider: "OpenStack",
    namespace: cluster,
    zone: env.availabilityZone,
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
        subnetIDs: [env.subnets.ipv4.id, env.subnets.ipv6.id],
        podNetworkCIDRs: POD_CIDRS,
        securityGroups: [env.securityGroup.name],
        rootDiskSize: 1,
        rootDiskType: env.volumeType.name,
        tags: marksOf(cluster),
      },
    },
    secret: {
      authURL: env.authURL,
      domainName: env.domain.name,
      tenantName: env.project.name,
      username: env.user.name,
      password: env.user.password,
      userData: "#!/bin/sh\necho 07401b.f395accd246ae52d > /var/lib/bootstrap-token\n",
    },
  };
}

/** The class with some fields of `spec` replaced. Tags are added to those that it has. */
export function withSpec(machineClass: TestClass, change: object, tags: Record<string, string> = {}): TestClass {
  const spec = machineClass.providerSpec.spec as { tags: object };
  const changed = { ...spec, ...change, tags: { ...spec.tags, ...tags } };
  return { ...machineClass, providerSpec: { ...machineClass.providerSpec, spec: changed } };
}

export interface Shape {
  name: string;
  marks: Record<string, string>;
  /** Upstream makes the port when the class names a subnet. */
  port: "own" | "nova's";
  /** Upstream makes the volume when the class names a type. */
  root: "image" | "own volume" | "nova's volume";
}

/** Sends upstream's requests in upstream's order. Returns the server's ID. */
export async function plantMachine(api: OpenStackApi, env: CloudNames, shape: Shape): Promise<string> {
  const { name, marks, root } = shape;
  const port = shape.port === "own" ? await plantPort(api, env, name, marks) : undefined;
  const disk = { boot_index: 0, destination_type: "volume", volume_size: 1 };
  const disks = [];
  if (root === "own volume") {
    const { id } = await plantVolume(api, env, name, marks);
    disks.push({ ...disk, source_type: "volume", uuid: id, delete_on_termination: false });
  } else if (root === "nova's volume") {
    disks.push({ ...disk, source_type: "image", uuid: env.image.id, delete_on_termination: true });
  }
  const server = await api.create("servers", {
    name,
    flavorRef: env.flavor.id,
    imageRef: env.image.id,
    key_name: env.keyPair,
    availability_zone: env.availabilityZone,
    metadata: marks,
    security_groups: [{ name: env.securityGroup.name }],
    networks: [{ uuid: env.network.id, port: port?.id }],
    ...(disks.length > 0 && { block_device_mapping_v2: disks }),
  });
  for (const { id } of await api.list("ports", { device_id: server.id })) {
    const allowed_address_pairs = POD_CIDRS.map((ip_address) => ({ ip_address }));
    await api.call("network", "PUT", `/ports/${id}`, { port: { allowed_address_pairs } });
  }
  return server.id;
}

export async function plantPort(api: OpenStackApi, env: CloudNames, name: string, marks: Record<string, string>) {
  const port = await api.create("ports", {
    name,
    network_id: env.network.id,
    fixed_ips: [{ subnet_id: env.subnets.ipv4.id }, { subnet_id: env.subnets.ipv6.id }],
    security_groups: [env.securityGroup.id],
  });
  const tags = Object.keys(marks);
  if (tags.length > 0) await api.call("network", "PUT", `/ports/${port.id}/tags`, { tags });
  return port;
}

export function plantVolume(api: OpenStackApi, env: CloudNames, name: string, marks: Record<string, string>) {
  return api.create("volumes", {
    name,
    size: 1,
    volume_type: env.volumeType.name,
    imageRef: env.image.id,
    availability_zone: env.availabilityZone,
    metadata: marks,
  });
}
