/** What gardener/machine-controller-manager-provider-openstack leaves in a cloud, made by the requests that it sends. */
import { expect } from "vitest";
import { CLUSTER, MARKS, type Rig, ROLE } from "./openstack-rig.js";

/** The three root disks and the two kinds of port, as changes to the rig's class. */
export const SHAPES = {
  "an image boot": { rootDiskSize: undefined, rootDiskType: undefined, subnetIDs: undefined },
  "a volume and port of Nova's": { rootDiskType: undefined, subnetIDs: undefined },
  "a volume and port made ahead": {},
};

export function upstreamOn({ cloud, clock, env }: Rig) {
  async function send(method: string, url: string, json: unknown) {
    const headers = { "x-auth-token": cloud.token() };
    const response = await cloud.fetch(new Request(url, { method, headers, body: JSON.stringify(json) }));
    expect(response.ok).toBe(true);
    clock.advance(10_000);
    return response.json();
  }
  const ports = `${env.endpoints.network}/v2.0/ports`;

  /** It has no description, and no tags until a second request. */
  async function port(name: string, { tags = [CLUSTER, ROLE], ...fields } = {}): Promise<string> {
    const fixed_ips = [{ subnet_id: env.subnets.ipv4.id }];
    const body = { name, network_id: env.network.id, fixed_ips, security_groups: [env.securityGroup.id], ...fields };
    const { id } = (await send("POST", ports, { port: body })).port;
    await send("PUT", `${ports}/${id}/tags`, { tags });
    return id;
  }

  async function volume(name: string, fields = {}): Promise<string> {
    const disk = { size: 50, volume_type: env.volumeType.name, imageRef: env.image.id };
    const body = { name, ...disk, availability_zone: env.availabilityZone, metadata: MARKS, ...fields };
    return (await send("POST", `${env.endpoints.volumev3}/volumes`, { volume: body })).volume.id;
  }

  /** Returns the provider ID. The server is running, but not yet open to pod traffic. */
  async function machine(name: string, shape: keyof typeof SHAPES = "a volume and port made ahead", fields = {}) {
    const ahead = shape === "a volume and port made ahead";
    const source = ahead
      ? { source_type: "volume", uuid: await volume(name), delete_on_termination: false }
      : { source_type: "image", uuid: env.image.id, delete_on_termination: true };
    const mapping = { boot_index: 0, destination_type: "volume", volume_size: 50, ...source };
    const server = {
      name,
      flavorRef: env.flavor.id,
      imageRef: env.image.id,
      metadata: MARKS,
      networks: [{ uuid: env.network.id, port: ahead ? await port(name) : undefined }],
      block_device_mapping_v2: shape === "an image boot" ? undefined : [mapping],
      ...fields,
    };
    const { id } = (await send("POST", `${env.endpoints.compute}/servers`, { server })).server;
    return `openstack:///${env.region}/${id}`;
  }

  return { port, volume, machine };
}
