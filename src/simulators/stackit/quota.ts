import { MACHINE_TYPES } from "./catalog.js";
import { ApiError, type Cloud, type QuotaName } from "./model.js";

const OTHER_QUOTAS = "snapshots backups backupGigabytes publicIps networks securityGroups securityGroupRules".split(
  " ",
);

function usage({ servers, nics, volumes }: Cloud): Record<QuotaName, number> {
  const used = { vcpu: 0, ram: 0, nics: nics.size, volumes: volumes.size, gigabytes: 0 };
  for (const { machineType } of servers.values()) {
    const type = MACHINE_TYPES.find(({ name }) => name === machineType);
    used.vcpu += type?.vcpus ?? 0;
    used.ram += type?.ram ?? 0;
  }
  for (const { size } of volumes.values()) used.gigabytes += size;
  return used;
}

export function quotaList(cloud: Cloud): Record<string, { limit: number; usage: number }> {
  const counted = Object.entries(usage(cloud)).map(([name, usage]) => [
    name,
    { limit: cloud.limits[name as QuotaName], usage },
  ]);
  return Object.fromEntries([...counted, ...OTHER_QUOTAS.map((name) => [name, { limit: 100, usage: 0 }])]);
}

/** The message has the words that STACKIT's own provider looks for. The status and the rest of the text are a guess. */
export function requireQuota(cloud: Cloud, needs: Record<QuotaName, number>): void {
  for (const [name, used] of Object.entries(usage(cloud)) as [QuotaName, number][]) {
    if (needs[name] > 0 && used + needs[name] > cloud.limits[name])
      throw new ApiError(403, `Quota exceeded for ${name}`);
  }
}
