/** A create is a list of steps that each look first, so a repeated or resumed call makes nothing twice. */
import { DriverError, invalidField, type MachineInfo, path, waitFor, writeOnce } from "mcm-driver/kit";
import * as z from "zod";
import { type Disk, disk, type Server, server } from "./api.js";
import { remove } from "./delete.js";
import {
  type ClassCall,
  diskPart,
  type MachineCall,
  ourDisks,
  ourServers,
  providerIDOf,
  tagsFor,
} from "./ownership.js";

interface Spec {
  image: string;
  diskGiB: number;
}

export async function createMachine(call: MachineCall, spec: Spec): Promise<MachineInfo> {
  const { id } =
    (await ourServers(call, call.machine.name))[0] ?? (await makeServer(call, await ensureDisk(call, spec)));
  const running = await waitFor(call, {
    what: `server ${id}`,
    read: () => call.connection.send(call.signal, "GET", path`/servers/${id}`, server),
    isDone: ({ state }) => state === "running",
  });
  return infoOf(running);
}

export function infoOf(found: Server): MachineInfo {
  return { providerID: providerIDOf(found), nodeName: found.name, addresses: [] };
}

export async function requireImage({ connection, signal }: ClassCall, image: string): Promise<void> {
  const images = await connection.send(signal, "GET", "/images", z.object({ name: z.string() }).array());
  if (!images.some(({ name }) => name === image)) throw invalidField(["providerSpec", "image"], `there is no ${image}`);
}

async function ensureDisk(call: MachineCall, { image, diskGiB: sizeGiB }: Spec): Promise<Disk> {
  const { name } = call.machine;
  const free = async (): Promise<Disk[]> => (await ourDisks(call, name)).filter(({ serverId }) => !serverId);
  const fits = (one: Disk): boolean => one.image === image && one.sizeGiB === sizeGiB;
  const earlier = await free();
  const kept = earlier.find(fits);
  if (kept) {
    call.reused("disk");
    return kept;
  }
  await requireImage(call, image);
  // The class has changed while the Machine waited.
  for (const outdated of earlier) if (!outdated.used) await remove(call, diskPart(outdated));
  const made = await writeOnce(call, {
    // The tags travel in the request that creates. Tagging afterwards would leak the disk on a crash in between.
    send: () =>
      call.connection.send(call.signal, "POST", "/disks", disk, { name, tags: tagsFor(call), image, sizeGiB }),
    find: async () => (await free()).find(fits),
  });
  call.made("disk");
  return made;
}

async function makeServer(call: MachineCall, bootDisk: Disk): Promise<Server> {
  const { name } = call.machine;
  const body = { name, tags: tagsFor(call), diskId: bootDisk.id, userData: call.secret.userData?.toString("base64") };
  const made = await writeOnce(call, {
    send: () => call.connection.send(call.signal, "POST", "/servers", server, body),
    find: async () => (await ourServers(call, name))[0],
  }).catch((caught) => {
    // The disk stays for the next attempt. The driver decides when that is, and whether another Machine needs its quota.
    throw DriverError.from(caught).keeping([diskPart(bootDisk)]);
  });
  call.made("server");
  return made;
}
