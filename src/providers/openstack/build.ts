/** Creates the resources of a Machine that has no server: its port, its root volume, and then the server. */
import { DriverError } from "../../kit/index.js";
import { allDone } from "../../support/signals.js";
import type { Server } from "./api/nova.js";
import { launchOnAnyFlavor } from "./fallback.js";
import type { CreateContext } from "./kept.js";
import type { Plan } from "./plan.js";
import { ensurePort, ensureTags } from "./ports.js";
import { ensureRootVolume, keepRootVolume } from "./root-volume.js";
import type { Prepared } from "./server-request.js";
import { kindsOf, type Survey } from "./survey.js";

export async function build(context: CreateContext, plan: Plan, found: Survey): Promise<Server> {
  if (found.servers.length > 0)
    throw new DriverError("Aborted", `a server named ${context.machine.name} has just appeared`);
  if (found.used.length > 0) {
    const used = found.used.map(({ kind, id }) => `${kind} ${id}`);
    throw new DriverError("FailedPrecondition", `${used.join(" and ")} of this Machine is in use elsewhere`);
  }
  const kinds = kindsOf(plan.spec);
  // Every create gets its port before its volume. Otherwise, under a tight quota, one Machine could hold the last port
  // and another the last volume, and neither could start.
  const prepared: Prepared = { port: kinds.ports ? await ensurePort(context, plan, found.ports) : undefined };
  const prepareVolume = async (): Promise<void> => {
    prepared.volume = await ensureRootVolume(context, plan, found.volumes, found.takenAt);
  };
  try {
    await allDone([prepared.port && ensureTags(context, prepared.port), kinds.volumes && prepareVolume()]);
  } catch (caught) {
    if (prepared.volume) await keepRootVolume(context, prepared.volume, DriverError.from(caught));
    throw caught;
  }
  return launchOnAnyFlavor(context, plan, prepared);
}
