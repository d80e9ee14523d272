/** Looks for what the Machine already has, and creates what is missing. Every step can be interrupted and repeated. */
import { isDeepStrictEqual } from "node:util";
import { DriverError, type MachineInfo, outOf } from "../../kit/index.js";
import { adopt, removeSpares } from "./adopt.js";
import type { Volume } from "./api/cinder.js";
import type { Server } from "./api/nova.js";
import { build } from "./build.js";
import type { MachineContext } from "./context.js";
import { ZONE_NOT_AVAILABLE } from "./errors.js";
import { type CreateContext, Kept } from "./kept.js";
import { removeOutdated, unlessSelfInflicted } from "./own-quota.js";
import { targetOf } from "./ownership.js";
import { scopeOf } from "./parts.js";
import { resolvePlan } from "./plan.js";
import { FELL_BACK_KEY } from "./server-request.js";
import type { Spec } from "./spec.js";
import { machineInfo } from "./status.js";
import { kindsOf, type Survey, takeSurvey } from "./survey.js";

export async function createMachine(call: MachineContext, { spec }: { spec: Spec }): Promise<MachineInfo> {
  // This throws if the Machine's provider ID is in another region. Such a Machine must not get a second server here.
  targetOf(call);
  const context = { ...call, kept: new Kept() };
  try {
    const server = await context.connection.wave.run(context.machine.name, context.signal, () =>
      ensureServer(context, spec),
    );
    const fallback = server.metadata[FELL_BACK_KEY];
    if (typeof fallback === "string") context.fellBack(fallback);
    return machineInfo(context, server);
  } catch (caught) {
    const error = DriverError.from(caught).within((resource) => scopeOf(context, spec, resource));
    const kept = context.kept.parts();
    throw unlessSelfInflicted(error, kept).keeping(kept);
  }
}

async function ensureServer(context: CreateContext, spec: Spec): Promise<Server> {
  const { connection, machine, signal } = context;
  const found = await look(context, spec, () => connection.cinder.volumesNamedIfAny(machine.name, signal));
  if (found.servers.length === 0) return planAndBuild(context, spec, found);
  const adopted = await adopt(context, found.servers);
  const left = await look(context, spec);
  if (!adopted) return planAndBuild(context, spec, left);
  await removeSpares(context, left);
  return adopted;
}

async function planAndBuild(context: CreateContext, spec: Spec, found: Survey): Promise<Server> {
  const plan = await resolvePlan(context, spec);
  try {
    return await build(context, plan, found);
  } catch (caught) {
    const error = DriverError.from(caught);
    if (await removeOutdated(context, spec, error)) return build(context, plan, await look(context, spec));
    if (error.code !== "InvalidArgument") throw caught;
    // A cached look-up may be stale, for example if an image was uploaded again under its name. Resolve the names
    // again, and retry if anything has changed.
    context.connection.lookups.forget();
    const fresh = await resolvePlan(context, spec);
    if (!isDeepStrictEqual(fresh, plan)) return build(context, fresh, await look(context, spec));
    throw fresh.zoneExists && ZONE_NOT_AVAILABLE.test(error.message) ? error.with({ verdict: outOf("hosts") }) : caught;
  }
}

async function look(context: CreateContext, spec: Spec, listVolumes?: () => Promise<Volume[]>): Promise<Survey> {
  const found = await takeSurvey(context, kindsOf(spec), listVolumes);
  context.kept.reset(context, found);
  return found;
}
