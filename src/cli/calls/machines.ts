/** The commands `create`, `status` and `delete`: one call for each name, all at once. */
import { type GetMachineStatusResponse, Machine } from "../../driver/generated/mcm/driver/v1/driver.js";
import { loadClass } from "../manifests/load.js";
import type { CallOptions } from "../options.js";
import { paint, print, printable, printWarning } from "../output/print.js";
import { UsageError } from "../usage.js";
import { describeDeletion, type Result } from "./deletion.js";
import { reportFailure, type Session, withSession } from "./session.js";
import { BOOTSTRAP_TOKEN, mentions, withMachineName } from "./user-data.js";

export async function createMachines(names: string[], options: CallOptions): Promise<void> {
  const { machineClass, secret, live } = await loadClass(options, "everything");
  if (live) requireYes(machineClass.name, "its orphan collector deletes a machine that has no Machine object", options);
  if (mentions(secret.data.userData, BOOTSTRAP_TOKEN)) {
    printWarning(
      `${BOOTSTRAP_TOKEN} stays in the user data, since only MCM issues tokens: no node will join a cluster`,
    );
  }
  await forEachName(names, "creating", options, async (machine, { driver, signal }) => {
    const request = { machine, machineClass, secret: withMachineName(secret, machine.name) };
    return describe(machine.name, "created", await driver.createMachine(request, signal));
  });
}

export async function showStatus(name: string, options: CallOptions): Promise<void> {
  const request = await loadClass(options, "credentials");
  await forEachName([name], "looking", options, async (machine, { driver, signal }) =>
    describe(name, "running", await driver.getMachineStatus({ ...request, machine }, signal)),
  );
}

export async function deleteMachines(names: string[], options: CallOptions): Promise<void> {
  if (options.providerId !== undefined && names.length > 1) {
    throw new UsageError("--provider-id identifies one machine, so give one name");
  }
  const { live, ...request } = await loadClass(options, "credentials");
  const { dryRun = false } = options;
  if (live && !dryRun)
    requireYes(request.machineClass.name, "its nodes would go undrained (--dry-run shows what)", options);
  await forEachName(names, dryRun ? "looking" : "deleting", options, async (machine, { driver, signal }) => {
    // Without a creation time, the driver might first wait in case a write of a crashed predecessor is still to land.
    const dated = { ...request, machine: { ...machine, creationTime: new Date() } };
    const { report } = await driver[dryRun ? "previewDeleteMachine" : "deleteMachine"](dated, signal);
    return describeDeletion(machine.name, report, dryRun);
  });
}

function requireYes(className: string, risk: string, { yes }: CallOptions): void {
  if (yes) return;
  throw new UsageError(
    `class ${className} has MCM's finalizer, so it comes from a live cluster, and ${risk}: give --yes to go ahead`,
  );
}

async function forEachName(
  names: string[],
  firstStep: string,
  options: CallOptions,
  call: (machine: Machine, session: Session) => Promise<Result>,
): Promise<void> {
  const { providerId, output } = options;
  // An unset shell variable must not widen a delete from one ID to everything of that name.
  if (providerId === "") throw new UsageError("--provider-id must not be empty");
  await withSession(options, async (session) => {
    const calls = [...new Set(names)].map(async (name) => {
      session.progress.update(name, firstStep);
      try {
        const { json, text, warnings = [], failed } = await call(Machine.fromPartial({ name, providerId }), session);
        session.progress.finish(name);
        print(output === "json" ? JSON.stringify(json) : text);
        for (const warning of warnings) printWarning(`${name}: ${warning}`);
        if (failed) process.exitCode = 1;
      } catch (caught) {
        session.progress.finish(name);
        reportFailure(name, caught, options);
      }
    });
    await Promise.all(calls);
  });
}

function describe(name: string, state: string, { providerId, nodeName, addresses }: GetMachineStatusResponse): Result {
  const details = [providerId, `node ${nodeName}`, ...new Set(addresses.map(({ address }) => address))];
  return {
    json: { name, providerID: providerId, nodeName, addresses },
    text: `${printable(name)} ${paint("green", state)}: ${printable(details.join(", "))}`,
  };
}
