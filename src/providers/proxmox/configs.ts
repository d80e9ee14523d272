/** Reads the guests' configurations for placement. They may be a minute old, so never change a guest based on them. */
import { SECOND } from "../../support/clock.js";
import { ENDED, withSignals } from "../../support/signals.js";
import type { Config, Guest } from "./api/types.js";
import type { ClassContext } from "./context.js";
import { troubleOf, unlessUnreachable } from "./errors.js";

/** How long to wait for the remaining responses after the latest one has arrived. */
const PATIENCE_MS = 3 * SECOND;

/**
 * Returns the configurations by VMID. It leaves out the guests of a node that hangs, which must not delay creates on
 * other nodes. A guest that no longer exists has an empty configuration.
 */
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
