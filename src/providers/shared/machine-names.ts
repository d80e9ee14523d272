import type { ClassInput, Listing } from "../../kit/index.js";

/** MCM names a Machine after its MachineDeployment, the hash of its MachineSet, and five random characters. */
const MACHINE_NAME = /^(.+)-[a-z0-9]+-[a-z0-9]{5}$/;

/** Returns the name of the Machine's MachineDeployment, or undefined if the name does not follow MCM's pattern. */
export function poolOf(machine: string): string | undefined {
  return MACHINE_NAME.exec(machine)?.[1];
}

/**
 * Returns a test for resources without ownership marks: does a name look like that of one of this cluster's Machines?
 * It does if it is in the listing, or follows the pattern of a worker pool that the listing or the class reveals.
 *
 * Gardener names a class after its pool plus a hash, and a pool after its cluster. Passing `clusters` therefore also
 * matches the names of pools that no longer exist.
 */
export function namedLikeMachine(
  { machineClass }: ClassInput,
  { machines, parts }: Listing,
  clusters: readonly string[] = [],
): (name: string) => boolean {
  const names = new Set([...machines, ...parts].flatMap(({ name }) => name || []));
  const pools = new Set([machineClass.name, machineClass.name.replace(/-[a-z0-9]{5}$/, ""), ...[...names].map(poolOf)]);
  return (name: string): boolean => {
    const pool = poolOf(name);
    if (pool === undefined) return names.has(name);
    return pools.has(pool) || clusters.some((cluster) => pool.startsWith(`${cluster}-`));
  };
}
