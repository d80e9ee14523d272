/** Finds where a clone that has not started could run, according to vCenter's statistics. */
import { DriverError } from "../../kit/index.js";
import type { Vm } from "./api/vms.js";
import type { Ref } from "./api/xml.js";
import { canRun, type Datastore, type Host, readCapacity } from "./capacity.js";
import type { MachineContext } from "./context.js";
import { datastoreIn } from "./parts.js";
import { type Plan, resolvePlan } from "./plan.js";
import { bytesToStart, sizeOf } from "./size.js";
import type { Spec } from "./spec.js";
import { readTemplate } from "./template.js";

/** A host of the class, with one of the class's datastores that has space for the VM. */
export interface Site {
  host: Ref;
  datastore: Ref;
  hasMemory: boolean;
  /** True if the host can access the VM's files where they are now. */
  seesFiles: boolean;
}

export interface Prospects {
  plan: Plan;
  /** The class names another pool, host or datastore than the VM has. */
  isMisplaced: boolean;
  /** This field and the next describe the VM's current host. */
  isHostDown: boolean;
  isHostFull: boolean;
  /** How much space the VM's datastore lacks for a start. It is 0 unless the statistics show a lack. */
  lackingBytes: number;
  /** Other hosts on which a power-on is worth a try. */
  hosts: Ref[];
  /** Sorted best first: by most free memory, then the VM's current datastore, then most free space. */
  sites: Site[];
}

/**
 * Returns undefined if the prospects cannot be read. That is not an error, because the VM may still start where it is,
 * even if its class has become invalid.
 */
export async function prospectsOf(context: MachineContext, spec: Spec, vm: Vm): Promise<Prospects | undefined> {
  try {
    return await readProspects(context, spec, vm);
  } catch (caught) {
    context.signal.throwIfAborted();
    context.log.warn(`${vm.name} stays where it is: ${DriverError.from(caught).message}`);
    return undefined;
  }
}

async function readProspects(context: MachineContext, spec: Spec, vm: Vm): Promise<Prospects> {
  const { connection, signal } = context;
  const plan = await resolvePlan(connection, spec, signal);
  const { compute, storage } = plan;
  const { hosts, datastores } = await readCapacity(context, plan);
  const own = await readTemplate(connection, { ref: vm.ref, path: vm.name }, signal);
  const { cpus, memoryBytes } = sizeOf(spec, own);
  const startBytes = bytesToStart(spec, own);

  const isHome = ({ name }: { name: string }): boolean => name === datastoreIn(vm.vmxPath);
  const hasSpace = (one: Datastore): boolean => one.freeBytes >= startBytes + (isHome(one) ? 0 : own.usedBytes);
  const hasMemory = (one: Host): boolean => one.freeBytes >= memoryBytes;
  const seesFiles = (one: Host): boolean => vm.datastoreIDs.every((id) => one.datastoreIDs.includes(id));

  const host = hosts.find(({ ref }) => ref.id === vm.hostID);
  const isHostDown = host?.isUp === false;
  const isInPool = vm.poolID === compute.pool.ref.id;
  const isOnOtherHost = compute.field === "hostSystem" && compute.ref.id !== vm.hostID;
  const able = hosts.filter((one) => canRun(one, cpus)).sort((a, b) => b.freeBytes - a.freeBytes);
  const roomy = datastores
    .filter((one) => one.isUp && hasSpace(one))
    .sort((a, b) => Number(isHome(b)) - Number(isHome(a)) || b.freeBytes - a.freeBytes);
  // A power-on can use only hosts of the VM's own cluster. If the VM's host is down, hosts without free memory are
  // worth a try too, because memory can be overcommitted.
  const neighbours = host || isInPool ? able.filter((one) => one !== host && seesFiles(one)) : [];
  return {
    plan,
    isMisplaced: !isInPool || isOnOtherHost || !storage.datastores.some(isHome),
    isHostDown,
    isHostFull: host !== undefined && !hasMemory(host),
    lackingBytes: Math.max(0, startBytes - (datastores.find(isHome)?.freeBytes ?? startBytes)) || 0,
    hosts: neighbours.filter((one) => isHostDown || hasMemory(one)).map(({ ref }) => ref),
    sites: able.flatMap((one) =>
      roomy
        .filter(({ ref }) => one.datastoreIDs.includes(ref.id))
        .map(({ ref }) => ({ host: one.ref, datastore: ref, hasMemory: hasMemory(one), seesFiles: seesFiles(one) })),
    ),
  };
}
