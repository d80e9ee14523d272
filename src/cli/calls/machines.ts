/** The commands `create`, `status` and `delete`: one call for each name, all at once. */
import { type CreateMachineResponse, Machine } from "../../driver/generated/mcm/driver/v1/driver.js";
import { loadClass } from "../manifests/load.js";
import type { CallOptions } from "../options.js";
import { paint, print, printable, printWarning } from "../output/print.js";
import { UsageError } from "../usage.js";
import { reportFailure, type Session, withSession } from "./session.js";
import { BOOTSTRAP_TOKEN, mentions, withMachineName } from "./user-data.js";

interface Result {
  json: object;
  text: string;
}

export async function createMachines(names: string[], options: CallOptions): Promise<void> {
  const { machineClass, secret } = await loadClass(options, "everything");
  if (mentions(secret, BOOTSTRAP_TOKEN)) {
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
  const request = await loadClass(options, "credentials");
  await forEachName(names, "deleting", options, async (machine, { driver, signal }) => {
    await driver.deleteMachine({ ...request, machine }, signal);
    const { name } = machine;
    return { json: { name, deleted: true }, text: `${printable(name)} ${paint("green", "deleted")}` };
  });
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
        const { json, text } = await call(Machine.fromPartial({ name, providerId }), session);
        session.progress.finish(name);
        print(output === "json" ? JSON.stringify(json) : text);
      } catch (caught) {
        session.progress.finish(name);
        reportFailure(name, caught, options);
      }
    });
    await Promise.all(calls);
  });
}

function describe(name: string, state: string, { providerId, nodeName, addresses }: CreateMachineResponse): Result {
  const details = [providerId, `node ${nodeName}`, ...new Set(addresses.map(({ address }) => address))];
  return {
    json: { name, providerID: providerId, nodeName, addresses },
    text: `${printable(name)} ${paint("green", state)}: ${printable(details.join(", "))}`,
  };
}
