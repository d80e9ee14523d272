/** The offline migration of a VM, modelled on qemu-server's `migrate_vm` and `PVE::QemuMigrate`. */
import * as z from "zod";
import { checkLock, checkQuorum, drivesIn, holding, loadGuest } from "./guests.js";
import type { Guest } from "./model.js";
import { allocate, loadStorage } from "./storage.js";
import { fork, type Work } from "./tasks.js";
import { badParameter, type Call, Failure, read } from "./wire.js";

export function migrate(call: Call): string {
  const { cluster, node, vmid } = call;
  const { target } = read(call, { target: z.string() });
  call.require(`/vms/${vmid}`, "VM.Migrate");
  if (target === node) throw badParameter("target", "target is local node.");
  checkQuorum(cluster);
  if (!cluster.node(target)) throw new Failure(`no such cluster node '${target}'`);
  check(call, target);
  return fork(call, "qmigrate", vmid, (log) => holding(call, vmid, run(call, target, log)));
}

/** The checks of a migration. Proxmox runs them before it responds, and again in the task. */
function check(call: Call, target: string): Guest {
  const guest = loadGuest(call);
  checkLock(guest);
  if (guest.startedAt !== undefined) throw new Failure("can't migrate running VM without --online");
  for (const { storage } of drivesIn(guest.config)) if (storage) loadStorage(call.cluster, target, storage);
  return guest;
}

/** If the migration fails, the task's status says only that it was aborted. The reason is in the task's log. */
function* run(call: Call, target: string, log: string[]): Work {
  try {
    const guest = check(call, target);
    if (!call.cluster.node(target)?.online) throw new Failure("Can't connect to destination address using public key");
    yield* transfer(call, guest, target, log);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    log.push(`ERROR: migration aborted (duration 00:00:00): ${error.message}`);
    throw new Failure("migration aborted");
  }
}

function* transfer({ cluster, node }: Call, guest: Guest, target: string, log: string[]): Work {
  const local = drivesIn(guest.config).filter(({ storage }) => storage && !loadStorage(cluster, node, storage).shared);
  const image = local.find(({ kind }) => kind === "cdrom");
  if (image) {
    log.push(`can't migrate local disk '${image.volid}': local cdrom image`);
    throw new Failure("Problem found while scanning volumes - can't migrate VM - check log");
  }
  guest.config.lock = "migrate";
  const copied: string[] = [];
  try {
    for (const { volid, storage } of local) {
      const { bytes = 0, booted } = cluster.volume(node, volid) ?? {};
      yield* allocate(cluster, target, loadStorage(cluster, target, storage), volid, bytes, bytes);
      Object.assign(cluster.volume(target, volid) ?? {}, { booted });
      copied.push(volid);
      yield cluster.durations.copy;
    }
  } catch (error) {
    for (const volid of copied) cluster.removeVolume(target, volid);
    delete guest.config.lock;
    throw error;
  }
  guest.node = target;
  yield cluster.durations.short;
  for (const volid of copied) cluster.removeVolume(node, volid);
  delete guest.config.lock;
}
