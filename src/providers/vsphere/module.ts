import { defineProvider } from "../../kit/index.js";
import { nameLengthFaults } from "../shared/fields.js";
import { Connection } from "./api/connection.js";
import { audit } from "./audit.js";
import { check } from "./check.js";
import { createMachine } from "./create.js";
import { deleteMachine, previewDeletion, releaseKept } from "./delete.js";
import { listMachines } from "./list.js";
import { readCredentials, secretSchema } from "./secret.js";
import { basicsSchema, specSchema } from "./spec.js";
import { getMachineStatus } from "./status.js";
import { takeStock } from "./stock.js";

const MAX_VM_NAME = 80;
const PASSWORD_VARIABLES = ["VMWARE_MACHINE_PASSWORD", "VMWARE_MACHINE_PASSWORD_HASH"];

export default defineProvider({
  name: "vsphere",
  specSchema,
  basicsSchema,
  decodesLikeGo: { twoSpellings: "the last counts" },
  secretSchema,
  confidentialKeys: ["vspherePassword"],
  tagsPath: ["tags"],
  validate: (_, machineName) => nameLengthFaults("machine", machineName, MAX_VM_NAME, "as a VM's name"),
  variablesUsed: (_, env) =>
    PASSWORD_VARIABLES.filter((name) => env[name]).map((name) => ({ name, gives: "guest's password" })),
  readCredentials,
  accessOf: ({ url, username }) => ({
    endpoint: { value: url, from: ["secret", "vsphereHost"] },
    login: { value: `user ${username}`, from: ["secret", "vsphereUsername"] },
  }),
  sizeOf: ({ numCpus, memory }) => ({ cpus: numCpus || undefined, memoryMiB: memory || undefined }),
  userDataOf: ({ vapp }, ofSecret) => (vapp ? undefined : ofSecret),
  cloudOf: ({ url }, { datacenter }) => [url, datacenter],
  connect: (runtime, credentials) => new Connection(runtime, credentials),
  createMachine,
  getMachineStatus,
  deleteMachine,
  previewDeletion,
  listMachines,
  audit,
  takeStock,
  releaseKept,
  check,
});
