import type { ClassInput } from "../../kit/index.js";
import type { MachineContext } from "./context.js";
import { ownerLabels } from "./ownership.js";
import { deletesBootVolume, type Spec } from "./spec.js";

/** The body of the one request that makes server, boot volume and NIC. Most of the spec goes in as it is. */
export function serverPayload(spec: Spec, context: MachineContext): { name: string } & Record<string, unknown> {
  const { region: _, allowedAddresses: __, bootVolume, labels, ...rest } = spec;
  return {
    ...rest,
    name: context.machine.name,
    labels: { ...labels, ...ownerLabels(context) },
    // Always send `deleteOnTermination`, because the API treats a missing value as false.
    bootVolume: bootVolume && {
      ...bootVolume,
      size: bootVolume.size || undefined,
      deleteOnTermination: deletesBootVolume(spec),
    },
    userData: encodedUserData(spec, context) || undefined,
  };
}

export function encodedUserData(spec: Spec, { secret }: ClassInput): string {
  return (spec.userData ? Buffer.from(spec.userData) : secret.userData)?.toString("base64") ?? "";
}

/**
 * Finds the value in the class that an error is about. STACKIT says, for example, "keypair not found" without the name.
 */
export function valueBehind(reason: string, spec: Spec): string | undefined {
  const values: [RegExp, string | undefined][] = [
    [/machine type/i, spec.machineType],
    [/key ?pair/i, spec.keypairName],
    [/security group/i, spec.securityGroups?.join(", ")],
    [/affinity group/i, spec.affinityGroup],
    [/availability zone/i, spec.availabilityZone],
    [/performance class/i, spec.bootVolume?.performanceClass ?? undefined],
    [/\bnetwork\b/i, spec.networking.networkId],
    [/\bimage\b/i, spec.imageId ?? spec.bootVolume?.source?.id],
  ];
  return values.find(([pattern]) => pattern.test(reason))?.[1];
}
