import type { Stock } from "../../kit/index.js";
import type { Volume } from "./api/cinder.js";
import type { MachineContext } from "./context.js";
import { Kept } from "./kept.js";
import { volumeFilter } from "./ownership.js";
import { kindsOf, takeSurvey } from "./survey.js";

/**
 * Reads what a waiting Machine has. After a restart all of them are read at once, so they share one list of volumes.
 */
export async function takeStock(context: MachineContext): Promise<Stock> {
  const { connection, basics, machine, signal } = context;
  const listVolumes = (): Promise<Volume[]> =>
    connection.cinder.volumesNamedAmong(machine.name, volumeFilter(basics), signal);
  const found = await takeSurvey(context, kindsOf(basics), listVolumes);
  return { hasServer: found.servers.length > 0, kept: new Kept().reset(context, found).parts() };
}
