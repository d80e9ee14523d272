/** Clones the VM. The clone is powered off, and already has its ownership marks. */
import { randomUUID } from "node:crypto";
import { DriverError, type Shortage, writeOnce } from "../../kit/index.js";
import { fingerprint } from "../../support/fingerprint.js";
import { spaceShortage } from "../shared/space.js";
import type { Entity } from "./api/inventory.js";
import { MARK_PREFIX, type Marks, type Vm } from "./api/vms.js";
import { type Fields, typed } from "./api/xml.js";
import { readCapacity } from "./capacity.js";
import { cardChangesForClone } from "./cards.js";
import type { MachineContext } from "./context.js";
import { diskKeysMark } from "./disks.js";
import { VimError } from "./errors.js";
import { idPrefixOf, marksFor } from "./ownership.js";
import { datastoreScope, poolScope } from "./parts.js";
import { type Location, recommendLocation } from "./placement.js";
import type { Plan } from "./plan.js";
import { bytesToStart, cpuChange } from "./size.js";
import type { Spec } from "./spec.js";

/**
 * Clones the template, and returns the VM that has the Machine's name afterwards. That can be the VM of an earlier
 * attempt or somebody else's, so the caller must check its ownership. Without `at`, DRS chooses the location.
 */
export async function clone(context: MachineContext, spec: Spec, plan: Plan, at?: Location): Promise<Vm | undefined> {
  const { connection, basics, machine, signal } = context;
  const { name } = machine;
  const { template, folder, compute, storage } = plan;
  const marks = {
    ...marksFor(basics, name),
    instance: randomUUID(),
    "id-prefix": idPrefixOf(spec.region),
    disks: diskKeysMark(template.devices),
  };
  const specAt = (location: Location): Fields => cloneSpec(marks, spec, plan, location);
  const action = `clone ${template.path} to ${name}`;
  let { datastores } = storage;
  try {
    const location = at ?? (await recommendLocation(connection, plan, { name, specAt }, signal));
    const chosen = datastores.filter(({ ref }) => ref.id === location.datastore?.id);
    if (chosen.length > 0) datastores = chosen;
    const args = { folder: folder.ref, name, spec: specAt(location) };
    const task = { action, on: template.ref, method: "CloneVM_Task", args };
    context.progress(`asking vCenter to ${action}`);
    return await writeOnce(context, {
      async send() {
        const made = (await connection.tasks.run(task, signal).catch(asEarlierClone))?.ref;
        if (made) connection.unstarted.made(machine, { id: made.id, shape: shapeOf(spec) });
        return made && connection.vms.read(made, signal);
      },
      find: () => afterClones(context, plan),
    });
  } catch (caught) {
    const error = DriverError.from(caught);
    if (error.shortages[0]?.resource !== "storage") throw error.within(() => poolScope(compute.pool.ref.id));
    throw error.with({ verdict: await spaceShortages(context, spec, plan, datastores) });
  }
}

/**
 * Returns a fingerprint of the settings that neither a move nor a reconfiguration can fully change, but only a new
 * clone.
 */
export function shapeOf(spec: Spec): string {
  const { templateVM, customization, systemDisk, guestId, vapp, extraConfig, memoryReservationLockedToMax } = spec;
  const inherits = {
    cpus: !spec.numCpus,
    memory: !spec.memory,
    reservation: memoryReservationLockedToMax === undefined,
  };
  return fingerprint({ templateVM, customization, systemDisk, guestId, vapp, extraConfig, inherits });
}

/** Returns one shortage for each full datastore, because space on any of them would be enough. */
async function spaceShortages(context: MachineContext, spec: Spec, plan: Plan, full: Entity[]): Promise<Shortage[]> {
  const needed = plan.template.usedBytes + bytesToStart(spec, plan.template);
  // If the read fails, the shortage must still be reported, only without an amount.
  const capacity = await readCapacity(context, plan).catch(() => undefined);
  return full.map(({ ref, name }) => {
    const datastore = capacity?.datastores.find((one) => one.ref.id === ref.id);
    return spaceShortage(datastoreScope(name), needed - (datastore?.freeBytes ?? needed));
  });
}

/**
 * vCenter allows a name only once in a folder. `DuplicateName` may therefore mean that an earlier clone request has
 * succeeded, so this makes the caller look for the VM.
 */
function asEarlierClone(caught: unknown): never {
  if (!VimError.is(caught, "DuplicateName")) throw caught;
  throw caught.with({ outcomeUnknown: true }).adding("the user cannot see what has that name");
}

/**
 * Waits for the template's running clones, and then finds the Machine's VM. While a VM is being cloned, it can be
 * invisible or lack its ownership marks.
 */
export async function afterClones(context: MachineContext, { template, folder }: Plan): Promise<Vm | undefined> {
  const { connection, machine, signal } = context;
  await connection.tasks.awaitEarlierOn(template.ref, signal);
  return connection.vms.byName(folder.ref, machine.name, signal);
}

export function extraConfigOf(options: Record<string, string>, marks: Marks): Fields[] {
  const marked = Object.entries(marks).flatMap(([mark, value]): [string, string][] =>
    value ? [[`${MARK_PREFIX}${mark}`, value]] : [],
  );
  return [...Object.entries(options), ...marked].map(([key, value]) => ({ key, value: typed("xsd:string", value) }));
}

function cloneSpec(marks: Marks, spec: Spec, plan: Plan, { datastore, host }: Location): Fields {
  const deviceChange = cardChangesForClone(plan.template.devices, plan.network.backing);
  return {
    location: { folder: plan.folder.ref, datastore, pool: plan.compute.pool.ref, host, deviceChange },
    template: false,
    config: {
      instanceUuid: marks.instance,
      // Set the size in the clone call already, so that DRS places the VM by its real size.
      ...cpuChange(spec, plan.template),
      memoryMB: spec.memory || undefined,
      // The ownership marks are part of the clone call. If they were set afterwards, a crash could leak the VM.
      extraConfig: extraConfigOf({}, marks),
    },
    customization: plan.customization,
    powerOn: false,
  };
}
