/** Makes the VM, powered off and marked. */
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
 * The VM of the Machine's name afterwards. It can be an earlier attempt's or a stranger's: the caller checks whose.
 * Without a location, DRS has the choice.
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

/** Stands for all in a class that neither a move nor a new configuration can bring to a clone, or take from it. */
export function shapeOf(spec: Spec): string {
  const { templateVM, customization, systemDisk, guestId, vapp, extraConfig, memoryReservationLockedToMax } = spec;
  const inherits = {
    cpus: !spec.numCpus,
    memory: !spec.memory,
    reservation: memoryReservationLockedToMax === undefined,
  };
  return fingerprint({ templateVM, customization, systemDisk, guestId, vapp, extraConfig, inherits });
}

/** Space on any one of the datastores would do. */
async function spaceShortages(context: MachineContext, spec: Spec, plan: Plan, full: Entity[]): Promise<Shortage[]> {
  const needed = plan.template.usedBytes + bytesToStart(spec, plan.template);
  // The shortage is certain, even where its amount cannot be read.
  const capacity = await readCapacity(context, plan).catch(() => undefined);
  return full.map(({ ref, name }) => {
    const datastore = capacity?.datastores.find((one) => one.ref.id === ref.id);
    return spaceShortage(datastoreScope(name), needed - (datastore?.freeBytes ?? needed));
  });
}

/** vCenter allows a name once in a folder, so a clone that outlived its driver cannot lead to a second VM. */
function asEarlierClone(caught: unknown): never {
  if (!VimError.is(caught, "DuplicateName")) throw caught;
  throw caught.with({ outcomeUnknown: true }).adding("the user cannot see what has that name");
}

/** The VM of that name once the template's running clones have ended. Until then it can be invisible, or unmarked. */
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
      // Here already, so that DRS places the VM by its real size.
      ...cpuChange(spec, plan.template),
      memoryMB: spec.memory || undefined,
      // Ownership travels in the clone call: marking afterwards would leak the VM on a crash in between.
      extraConfig: extraConfigOf({}, marks),
    },
    customization: plan.customization,
    powerOn: false,
  };
}
