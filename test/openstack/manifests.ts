import { readFile } from "node:fs/promises";
import { lab } from "./backend.js";

export const EXAMPLES = new URL("../../examples/openstack/", import.meta.url);

/** An example's text with the lab's names in place of the made-up ones. `more` adds to those, or overrides them. */
export async function exampleOnLab(name: string, cluster: string, more: Record<string, string> = {}) {
  const { env } = lab;
  const names: Record<string, string> = {
    "https://keystone.example.com:5000/v3": env.authURL,
    "demo-domain": env.domain.name,
    "userDomainName: staff": `userDomainName: ${env.domain.name}`,
    "demo-project": env.project.name,
    "demo-user": env.user.name,
    "example-password": env.user.password,
    "0123456789abcdef0123456789abcdef": `"${env.applicationCredential.id}"`,
    "example-secret": env.applicationCredential.secret,
    region1: env.region,
    "region1-a": env.availabilityZone,
    "region1-b": env.availabilityZone,
    "m1.large": env.flavor.name,
    "m1.xlarge": env.flavor.name,
    "gardenlinux-1877.4": env.image.name,
    "premium-ssd": env.volumeType.name,
    "8e5c2a91-0f47-4b3d-8a6e-2d9b7c1f4e10": env.image.id,
    "3b1f6c0e-52a4-4d7b-9c11-7e0a5d2f8a01": env.network.id,
    "c47d9e12-6b3a-4f85-a0d2-1f5e8b7c3a04": env.subnets.ipv4.id,
    "5a2e8f70-9d41-4c6b-b3e7-6c0d4a9f1e06": env.subnets.ipv6.id,
    "6f0b3d58-1c27-4e9a-9b54-8a3e2c7d5f20": env.serverGroup.id,
    "keyName: shoot--garden--demo": `keyName: ${env.keyPair}`,
    "- shoot--garden--demo": `- ${env.securityGroup.name}`,
    "shoot--garden--demo": cluster,
    ...more,
  };
  const text = await readFile(new URL(`${name}.yaml`, EXAMPLES), "utf8");
  // Some are the start of others, so the longest go first.
  return Object.entries(names)
    .sort(([a], [b]) => b.length - a.length)
    .reduce((changed, [from, to]) => changed.replaceAll(from, to), text);
}
