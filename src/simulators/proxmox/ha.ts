/** High availability (HA) resources, modelled on pve-ha-manager's `API2::HA::Resources`. */
import * as z from "zod";
import { checkQuorum } from "./guests.js";
import type { Guest } from "./model.js";
import { type Call, Failure, read } from "./wire.js";

export function addResource(call: Call): void {
  const { sid } = read(call, { sid: z.string().regex(/^vm:\d+$/), state: z.literal("started").optional() });
  call.require("/", "Sys.Console");
  checkQuorum(call.cluster);
  const guest = guestOf(call, sid);
  if (!guest) throw new Failure(`resource '${sid}' does not exist in cluster`);
  if (guest.ha) throw new Failure(`create resource failed: resource ID '${sid}' already defined`);
  guest.ha = true;
}

export function deleteResource(call: Call, sid: string): void {
  read(call, {});
  call.require("/", "Sys.Console");
  const guest = guestOf(call, sid);
  if (!guest?.ha) throw new Failure(`cannot delete service '${sid}', not HA managed!`);
  guest.ha = false;
}

function guestOf({ cluster }: Call, sid: string): Guest | undefined {
  return cluster.guests.get(Number(sid.replace("vm:", "")));
}
