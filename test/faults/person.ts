/** Somebody with a login of their own, who changes what the drivers have made. */
import { MINUTE } from "../../src/support/clock.js";
import type { Machine } from "./controller.js";
import type { World } from "./world.js";

/** Longer than a create may lose sight of a volume and still vouch for it. docs/safety.md states that limit. */
const GUEST_RUNS_MS = 3 * MINUTE;

export async function stopOrDetach(
  { clock, harness, journal, judge }: World,
  act: "stop" | "detach",
  machine: Machine,
) {
  // A stale copy exists only just after a create, and a pass on one would make the server again.
  if (machine.worker || machine.detached) return;
  const server = await judge.handOverServer(machine, act === "detach");
  if (!server) return;
  journal.count(`person: ${act}`);
  machine.detached = act === "detach";
  await clock.stoppedFor(act === "stop" ? harness.mischief.stop(server) : harness.removeServer(server));
}

export async function bootOrRename({ clock, harness, journal, judge }: World, act: "boot" | "rename", pick: number) {
  const { boot, renameDisk } = harness.mischief;
  const disks = await judge.disksOfDrivers();
  const disk = disks[pick % disks.length];
  if (!disk || !(act === "boot" ? boot : renameDisk)) return;
  journal.count(`person: ${act}`);
  if (act === "rename") {
    await clock.stoppedFor(renameDisk(disk, `kept-${disk.id}`));
    return journal.spawn(judge.renamed(disk));
  }
  judge.handOverDisk(disk);
  journal.spawn(clock.stoppedFor(boot(disk, () => clock.runningFor(clock.sleep(GUEST_RUNS_MS)))));
}
