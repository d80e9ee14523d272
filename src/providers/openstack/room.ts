/** How many more machines of a class fit the project's quota. A member cannot see what the hosts have left. */
import { DriverError } from "../../driver/errors.js";
import type { Finding } from "../../driver/provider.js";
import type { Survey } from "./plan.js";
import type { ClassScope } from "./scope.js";

interface Quota {
  name: string;
  /** Negative or undefined when there is none. */
  limit: number | undefined;
  used: number | undefined;
  perMachine: number;
}

export async function roomFindings(scope: ClassScope, found: Survey, projectID: string): Promise<Finding[]> {
  // Without the flavor, any number would be a guess.
  if (!found.flavor) return [];
  const warnings: Finding[] = [];
  const readings = [computeQuotas(scope, found), volumeQuotas(scope, found), portQuotas(scope, found, projectID)];
  const quotas = await Promise.all(
    readings.map((reading) =>
      reading.catch((caught) => {
        warnings.push({ level: "warning", path: [], message: DriverError.from(caught).message });
        return [];
      }),
    ),
  );
  const [tightest] = quotas
    .flat()
    .flatMap(({ name, limit = -1, used = 0, perMachine }) =>
      limit < 0 || perMachine === 0
        ? []
        : { room: Math.max(0, Math.floor((limit - used) / perMachine)), cause: `${name} (${used} of ${limit} used)` },
    )
    .sort((a, b) => a.room - b.room);
  if (!tightest) {
    return warnings.length > 0 ? warnings : [{ level: "ok", path: [], message: "no quota limits this class" }];
  }
  const { room, cause } = tightest;
  const message = `room for ${room} more, by the quota of ${cause}`;
  return [...warnings, { level: room > 0 ? "ok" : "warning", path: [], message, room }];
}

async function computeQuotas({ cloud, signal }: ClassScope, { spec, flavor }: Survey): Promise<Quota[]> {
  const limits = await cloud.nova.limits(signal);
  const group = spec.serverGroupID ? await cloud.nova.serverGroup(spec.serverGroupID, signal) : undefined;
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

async function volumeQuotas({ cloud, signal }: ClassScope, { spec }: Survey): Promise<Quota[]> {
  const perMachine = spec.rootDiskSize;
  if (!perMachine) return [];
  const limits = await cloud.cinder.limits(signal);
  return [
    { name: "volumes", limit: limits.maxTotalVolumes, used: limits.totalVolumesUsed, perMachine: 1 },
    { name: "gigabytes", limit: limits.maxTotalVolumeGigabytes, used: limits.totalGigabytesUsed, perMachine },
  ];
}

async function portQuotas({ cloud, signal }: ClassScope, { spec }: Survey, projectID: string): Promise<Quota[]> {
  const { limit, used, reserved } = await cloud.neutron.portUsage(projectID, signal);
  return [{ name: "port", limit, used: used + reserved, perMachine: spec.networks?.length || 1 }];
}
