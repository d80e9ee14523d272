/** The provider for ToyCloud. `mcm-driver --provider-module` loads this module's default export. */
import { defineProvider, httpURL, type Listing, type MachineStatus, parseCredentials } from "mcm-driver/kit";
import * as z from "zod";
import { Api } from "./api.js";
import { createMachine, infoOf, requireImage } from "./create.js";
import { asLeftover, deleteMachine, keptDisks, previewDeletion, releaseKept } from "./delete.js";
import {
  type ClassCall,
  diskPart,
  leftoverIDOf,
  type MachineCall,
  ourDisks,
  ourServers,
  providerIDOf,
  serverPart,
  serversOf,
} from "./ownership.js";

const basicsSchema = z.object({
  cluster: z.string().min(1).describe("Tags each resource. No two clusters in one account may share it."),
});

const specSchema = z.strictObject({
  ...basicsSchema.shape,
  image: z.string().min(1).describe("The image that the boot disk is made from."),
  diskGiB: z.int().min(1).describe("The boot disk's size."),
  options: z.record(z.string(), z.string()).optional().describe("The driver's options, named mcm-driver.*"),
});

const secretSchema = z.object({
  url: httpURL.describe("The address of the API."),
  token: z.string().describe("An API token."),
});

export default defineProvider({
  name: "ToyCloud",
  specSchema,
  basicsSchema,
  secretSchema,
  confidentialKeys: ["token"],
  tagsPath: ["options"],
  readCredentials: ({ secret }) => parseCredentials(secretSchema, secret),
  // Every account has the same scope name, so the driver needs this to tell them apart.
  cloudOf: (credentials) => credentials,
  connect: (runtime, credentials) => new Api(runtime, credentials),
  createMachine,
  getMachineStatus,
  deleteMachine,
  previewDeletion,
  listMachines,
  takeStock: async (call) => ({ hasServer: (await serversOf(call)).length > 0, kept: await keptDisks(call) }),
  releaseKept,
  check: (call, { image }, findings) =>
    findings.step(["providerSpec", "image"], async () => {
      await requireImage(call, image);
      findings.add("ok", ["providerSpec", "image"], `the image ${image} exists`);
    }),
});

async function getMachineStatus(call: MachineCall): Promise<MachineStatus> {
  const [found] = await serversOf(call);
  if (!found) return { state: "absent" };
  if (found.state !== "running") return { state: "unfinished", reason: `server ${found.id} is ${found.state}` };
  return { state: "finished", ...infoOf(found) };
}

async function listMachines(call: ClassCall): Promise<Listing> {
  // Disks first: a server that is created between the two reads then still shows, and its disk is no leftover.
  const disks = await ourDisks(call);
  const servers = await ourServers(call);
  const spare = disks.filter(({ name, serverId }) => !serverId && servers.every((one) => one.name !== name));
  const leftovers = new Set(spare.filter(({ used }) => !used).map(({ name }) => name));
  return {
    machines: [
      ...servers.map((one) => ({ providerID: providerIDOf(one), name: one.name, leftover: false })),
      ...[...leftovers].map((name) => ({ providerID: leftoverIDOf(name), name, leftover: true })),
    ],
    parts: [...servers.map(serverPart), ...disks.map((one) => (spare.includes(one) ? asLeftover(one) : diskPart(one)))],
  };
}
