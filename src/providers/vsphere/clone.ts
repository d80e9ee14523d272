/** Makes the VM, powered off and marked. */
import { randomUUID } from "node:crypto";
import { DriverError } from "../../driver/errors.js";
import type { MachineCall } from "../../driver/provider.js";
import { lookForLateWrite } from "../../support/poll.js";
import type { VCenter } from "./api/vcenter.js";
import { MARK_PREFIX, type Marks, type Vm } from "./api/vms.js";
import { type Fields, typed } from "./api/xml.js";
import { diskKeysMark } from "./disks.js";
import { mayHaveHappened, VimFault } from "./errors.js";
import { idPrefixOf, marksFor } from "./ownership.js";
import { type Location, place } from "./placement.js";
import type { Plan } from "./plan.js";
import type { Spec } from "./spec.js";
import { machineKey } from "./steps.js";
import { cardChange } from "./template.js";

/** The VM of the Machine's name afterwards. It can be an earlier attempt's or a stranger's: the caller checks whose. */
export async function clone(vcenter: VCenter, call: MachineCall, spec: Spec, plan: Plan): Promise<Vm | undefined> {
  const { machine, signal } = call;
  const { name } = machine;
  const { template, folder } = plan;
  const marks = {
    ...marksFor({ tags: spec.tags, namespace: call.machineClass.namespace }, name),
    instance: randomUUID(),
    "id-prefix": idPrefixOf(spec.region),
    disks: diskKeysMark(template.devices),
  };
  const specAt = (location: Location): Fields => cloneSpec(marks, spec, plan, location);
  const args = { folder: folder.ref, name, spec: specAt(await place(vcenter, plan, { name, specAt }, signal)) };
  const action = `clone ${template.path} to ${name}`;
  call.progress(`asking vCenter to ${action}`);
  try {
    const made = (await vcenter.tasks.run({ action, on: template.ref, method: "CloneVM_Task", args }, signal))?.ref;
    if (made) vcenter.unstarted.made(machineKey(call), made);
    return made && (await vcenter.vms.read(made, signal));
  } catch (caught) {
    // vCenter allows a name once in a folder, so a clone that outlived its driver cannot lead to a second VM.
    if (!VimFault.is(caught, "DuplicateName") && !mayHaveHappened(caught)) throw caught;
    const vm = await lookForLateWrite(vcenter.context.clock, signal, () => afterClones(vcenter, plan, name, signal));
    if (vm) return vm;
    if (!VimFault.is(caught, "DuplicateName")) throw caught;
    throw new DriverError("AlreadyExists", `${caught.message}; the user cannot see what has that name`);
  }
}

/** The VM of that name once the template's running clones have ended. Until then it can be invisible, or unmarked. */
export async function afterClones(
  vcenter: VCenter,
  { template, folder }: Plan,
  name: string,
  signal: AbortSignal,
): Promise<Vm | undefined> {
  await vcenter.tasks.settleOn(template.ref, signal);
  return vcenter.vms.byName(folder.ref, name, signal);
}

export function extraConfigOf(options: Record<string, string>, marks: Marks): Fields[] {
  const marked = Object.entries(marks).flatMap(([mark, value]): [string, string][] =>
    value ? [[`${MARK_PREFIX}${mark}`, value]] : [],
  );
  return [...Object.entries(options), ...marked].map(([key, value]) => ({ key, value: typed("xsd:string", value) }));
}

function cloneSpec(marks: Marks, spec: Spec, plan: Plan, { datastore, host }: Location): Fields {
  const deviceChange = cardChange(plan.template.devices, plan.network.backing);
  return {
    location: { folder: plan.folder.ref, datastore, pool: plan.compute.pool.ref, host, deviceChange },
    template: false,
    config: {
      instanceUuid: marks.instance,
      // Here already, so that DRS places the VM by its real size.
      numCPUs: spec.numCpus || undefined,
      memoryMB: spec.memory || undefined,
      // Ownership travels in the clone call: marking afterwards would leak the VM on a crash in between.
      extraConfig: extraConfigOf({}, marks),
    },
    customization: plan.customization,
    powerOn: false,
  };
}
