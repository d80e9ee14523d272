import type { Shortage } from "../../kit/index.js";
import { GIB } from "../../support/units.js";

/**
 * Describes a lack of storage space. The cloud's statistics can show enough space although a request has just failed
 * for lack of it. `lackingBytes` is not positive then, and the amount is left unknown.
 */
export function spaceShortage(scope: string, lackingBytes: number): Shortage {
  return { resource: "storage", scope, amount: lackingBytes > 0 ? lackingBytes / GIB : undefined };
}
