/** What a delete removes. The preview decides, and the delete carries that out, so the two cannot differ. */
import { type DeletionReport, type Part, path, writeOnce } from "mcm-driver/kit";
import * as z from "zod";
import { type Disk, unlessGone } from "./api.js";
import { diskPart, leftoverIDOf, type MachineCall, ourDisks, ourServers, serverPart, serversOf } from "./ownership.js";

export async function previewDeletion(call: MachineCall): Promise<DeletionReport> {
  const { name, providerID } = call.machine;
  if (providerID === leftoverIDOf(name)) {
    // The orphan collector's list can be old, and the Machine may have got its server since.
    const hasServer = (await ourServers(call, name)).length > 0;
    return { parts: hasServer ? [] : (await ourDisks(call, name)).map(asLeftover) };
  }
  const servers = await serversOf(call);
  const disks = (await ourDisks(call, name)).map((one) => {
    const isFreed = !one.serverId || servers.some(({ id }) => id === one.serverId);
    return { ...diskPart(one), stays: isFreed ? undefined : `server ${one.serverId} uses it` };
  });
  return { parts: [...servers.map(serverPart), ...disks] };
}

export async function deleteMachine(call: MachineCall): Promise<DeletionReport> {
  const report = await previewDeletion(call);
  for (const part of report.parts) if (!part.stays) await remove(call, part);
  return report;
}

/** Only a Machine's own delete may remove a disk that can hold data. Without that order, it stays and is reported. */
export function asLeftover(one: Disk): Part {
  return { ...diskPart(one), stays: one.used ? "a server has used it, so it may hold data" : undefined };
}

/** The disks that the Machine keeps through a shortage, read just now. */
export async function keptDisks(call: MachineCall): Promise<Part[]> {
  return (await ourDisks(call, call.machine.name)).filter(({ serverId }) => !serverId).map(diskPart);
}

export async function releaseKept(call: MachineCall, wanted: readonly Part[]): Promise<Part[]> {
  const parts = (await keptDisks(call)).filter(({ id, unused }) => unused && wanted.some((one) => one.id === id));
  for (const part of parts) await remove(call, part);
  return parts;
}

export async function remove(call: MachineCall, { kind, id }: Part): Promise<void> {
  const send = (method: "GET" | "DELETE"): Promise<object | undefined> =>
    call.connection.send(call.signal, method, path`/${`${kind}s`}/${id}`, z.object({})).catch(unlessGone);
  await writeOnce(call, { send: () => send("DELETE"), find: async () => (await send("GET")) === undefined });
}
