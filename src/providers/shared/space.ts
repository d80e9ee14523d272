import type { Shortage } from "../../kit/index.js";
import { GIB } from "../../support/units.js";

/** A cloud's figures can show enough space where it has found none. The amount is unknown then. */
export function spaceShortage(scope: string, lackingBytes: number): Shortage {
  return { resource: "storage", scope, amount: lackingBytes > 0 ? lackingBytes / GIB : undefined };
}
