/** Reads the configurations that placement goes by. They may be a minute old, so nothing is changed on their word. */
import { SECOND } from "../../support/clock.js";
import { ENDED, withSignals } from "../../support/signals.js";
import type { Config, Guest } from "./api/types.js";
import type { ClassContext } from "./context.js";
import { troubleOf, unlessUnreachable } from "./errors.js";

/** How long after the last answer the others are waited for. */
const PATIENCE_MS = 3 * SECOND;

/** By VMID. It leaves out a node that hangs, which must not hold up creates on the others. A guest that has gone is empty. */
export async function readConfigs(context: ClassContext, guests: Guest[]): Promise<Map<number, Config>> {
  const { connection, clock, signal } = context;
  const configs = new Map<number, Config>();
  if (guests.length === 0) return configs;
  await withSignals([signal], async (controller) => {
    let answeredAt = 0;
    const reads = guests.map(async (guest) => {
      const config = await connection
        .recentConfig(guest, controller.signal)
        .catch((caught) => (troubleOf(caught) === "absent" ? {} : unlessUnreachable(caught)));
      if (config) configs.set(guest.vmid, config);
      answeredAt = clock.now();
    });
    const patience = Promise.race(reads).then(async () => {
      for (let left = PATIENCE_MS; left > 0; left = answeredAt + PATIENCE_MS - clock.now())
        await clock.sleep(left, controller.signal);
    });
    await Promise.race([Promise.all(reads), patience]).finally(() => controller.abort(ENDED));
  });
  return configs;
}
