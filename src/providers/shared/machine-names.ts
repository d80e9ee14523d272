import type { ClassInput, Listing } from "../../kit/index.js";

/** MCM names a Machine after its MachineDeployment, the hash of its MachineSet, and five random characters. */
const MACHINE_NAME = /^(.+)-[a-z0-9]+-[a-z0-9]{5}$/;

/** The name of the Machine's MachineDeployment, unless it is not named as MCM names them. */
export function poolOf(machine: string): string | undefined {
  return MACHINE_NAME.exec(machine)?.[1];
}

/**
 * For what has no marks: whether its name is a listed one, or is made like those of a pool that the list or the class
 * shows. Gardener names a class after its pool and a hash, and a pool after its cluster, so `clusters` also finds pools that are gone.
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
