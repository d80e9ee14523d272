/** Starts a VM, and tries other hosts of its cluster if its own host cannot run it. */
import { DriverError, outOf } from "../../kit/index.js";
import type { Vm } from "./api/vms.js";
import type { Ref } from "./api/xml.js";
import type { MachineContext } from "./context.js";
import { VimError } from "./errors.js";
import { prospectsOf } from "./prospects.js";
import type { Spec } from "./spec.js";
import { ensureByTask } from "./steps.js";

/** Limits the hosts to try. A pool's limit or the failover reserve makes every host fail, and a cluster can have 96. */
const MAX_OTHER_HOSTS = 3;

export function start(context: MachineContext, spec: Spec, vm: Vm): Promise<void> {
  return context.connection.unstarted.starting(context.machine, () =>
    powerOn(context, vm).catch((caught) => startElsewhere(context, spec, vm, caught)),
  );
}

/** Whether this process cloned the VM, and saw each of its own attempts to start it fail for lack of capacity. */
export function isUnstarted({ connection, machine }: MachineContext, vm: Vm): boolean {
  return connection.unstarted.of(machine)?.id === vm.ref.id;
}

/**
 * Whether no guest has ever run on the VM's disks. Only then may a kept VM be deleted while its Machine still exists.
 */
export async function hasNeverRun(context: MachineContext, vm: Vm): Promise<boolean> {
  const { connection, machine, signal } = context;
  if (machine.providerID || !isUnstarted(context, vm) || vm.powerState !== "poweredOff") return false;
  return !(await connection.vms.wasPoweredOn(vm.ref, signal));
}

/** A power-on that names a host takes the VM there, and needs no privilege to move it. */
async function startElsewhere(context: MachineContext, spec: Spec, vm: Vm, caught: unknown): Promise<void> {
  const error = DriverError.from(caught);
  const isFull = error.shortages[0]?.resource === "hosts";
  const mayBeDown = VimError.is(caught, "InvalidState", "InvalidHostState", "HostInMaintenanceMode");
  const prospects = !context.machine.providerID && (isFull || mayBeDown) && (await prospectsOf(context, spec, vm));
  if (!prospects || !(isFull || prospects.isHostDown)) throw caught;

  for (const host of someOf(prospects.hosts, MAX_OTHER_HOSTS)) {
    try {
      return await powerOn(context, vm, host);
    } catch (refusal) {
      if (!VimError.isFinal(refusal)) throw refusal;
      context.log.debug(`host ${host.id}: ${refusal.message}`);
    }
  }
  throw isFull ? caught : error.with({ verdict: outOf("hosts") }).adding("its host is in maintenance");
}

function powerOn(context: MachineContext, vm: Vm, host?: Ref): Promise<void> {
  const done = (now: Vm | undefined): boolean => now?.powerState === "poweredOn";
  return ensureByTask(context, vm, { action: `power on ${vm.name}`, method: "PowerOnVM_Task", args: { host }, done });
}

/**
 * Picks hosts at random. A batch of creates thus spreads out, and hosts that keep failing despite free capacity cannot
 * hide the others for ever.
 */
function someOf(hosts: readonly Ref[], count: number): Ref[] {
  const drawn = hosts.map((host) => ({ host, lot: Math.random() })).sort((a, b) => a.lot - b.lot);
  return drawn.slice(0, count).map(({ host }) => host);
}
