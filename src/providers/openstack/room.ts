/**
 * Reports how many more machines of a class fit into the project's quota. An ordinary user cannot see the hosts'
 * capacity.
 */
import type { Findings, Quota } from "../../kit/index.js";
import type { ClassContext } from "./context.js";
import type { Resolution } from "./plan.js";

export async function checkRoom(context: ClassContext, found: Resolution, findings: Findings): Promise<void> {
  // Without the flavor, any number would be a guess.
  if (!found.flavor) return;
  const services = [computeQuotas, volumeQuotas, portQuotas];
  const quotas = await Promise.all(services.map((read) => findings.optionalStep([], () => read(context, found))));
  findings.roomUnder(quotas.flat());
}

async function computeQuotas({ connection, signal }: ClassContext, { spec, flavor }: Resolution): Promise<Quota[]> {
  const limits = await connection.nova.limits(signal);
  const group = spec.serverGroupID ? await connection.nova.serverGroup(spec.serverGroupID, signal) : undefined;
  return [
    { name: "instances", limit: limits.maxTotalInstances, used: limits.totalInstancesUsed, perMachine: 1 },
    { name: "cores", limit: limits.maxTotalCores, used: limits.totalCoresUsed, perMachine: flavor?.vcpus ?? 0 },
    { name: "ram", limit: limits.maxTotalRAMSize, used: limits.totalRAMUsed, perMachine: flavor?.ram ?? 0 },
    {
      name: "server_group_members",
      limit: limits.maxServerGroupMembers,
      used: group?.members.length,
      perMachine: group ? 1 : 0,
    },
  ];
}

async function volumeQuotas({ connection, signal }: ClassContext, { spec }: Resolution): Promise<Quota[]> {
  const perMachine = spec.rootDiskSize;
  if (!perMachine) return [];
  const limits = await connection.cinder.limits(signal);
  return [
    { name: "volumes", limit: limits.maxTotalVolumes, used: limits.totalVolumesUsed, perMachine: 1 },
    { name: "gigabytes", limit: limits.maxTotalVolumeGigabytes, used: limits.totalGigabytesUsed, perMachine },
  ];
}

async function portQuotas({ connection, signal }: ClassContext, { spec }: Resolution): Promise<Quota[]> {
  const { limit, used, reserved } = await connection.neutron.portQuota(signal);
  return [{ name: "port", limit, used: used + reserved, perMachine: spec.networks?.length || 1 }];
}
