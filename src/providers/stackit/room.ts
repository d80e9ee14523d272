import type { Finding } from "../../driver/provider.js";
import * as answers from "./api/answers.js";
import type { Iaas } from "./api/iaas.js";
import type { Spec } from "./spec.js";

export type Verdict = Omit<Finding, "path">;

/** How many more machines of the class the project's quota takes. STACKIT does not tell what its hosts have free. */
export async function roomLeft(iaas: Iaas, spec: Spec, types: answers.MachineType[]): Promise<Verdict> {
  const type = types.find(({ name }) => name === spec.machineType);
  if (!type) return { level: "warning", message: "the room is unknown without the machine type" };
  const newVolume = spec.bootVolume?.source?.type === "volume" ? undefined : spec.bootVolume;
  const needs = {
    vcpu: type.vcpus,
    ram: type.ram,
    nics: spec.networking.networkId ? 1 : 0,
    volumes: newVolume ? 1 : 0,
    gigabytes: newVolume?.size ?? 0,
  };
  const quotas = await iaas.read("the quota", "/quotas", answers.quotas);
  const [tightest] = Object.entries(needs)
    .flatMap(([name, need]) => {
      const { limit = -1, usage = 0 } = quotas[name] ?? {};
      if (need === 0 || limit < 0) return [];
      return [{ room: Math.max(0, Math.floor((limit - usage) / need)), detail: `${name}: ${usage} of ${limit} used` }];
    })
    .sort((a, b) => a.room - b.room);
  if (!tightest) return { level: "ok", message: "no quota limits the number of machines" };
  const { room, detail } = tightest;
  return { level: room > 0 ? "ok" : "warning", message: `room for ${room} more (${detail})`, room };
}
