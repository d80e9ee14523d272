import { defineProvider } from "../../kit/index.js";
import { nameLengthFaults } from "../shared/fields.js";
import { Connection } from "./api/connection.js";
import { audit } from "./audit.js";
import { check } from "./check.js";
import { checkBeside } from "./check-ranges.js";
import { createMachine } from "./create.js";
import { deleteMachine, previewDeletion, releaseKept } from "./delete.js";
import { listMachines } from "./list.js";
import { accessOf, readCredentials, secretSchema, strayKeyFaults, variablesUsed } from "./secret.js";
import { basicsSchema, specSchema } from "./spec.js";
import { getMachineStatus } from "./status.js";
import { takeStock } from "./stock.js";

/** The name is part of the ISO's file name, which may have 255 characters. */
const MAX_NAME_LENGTH = 200;

export default defineProvider({
  name: "Proxmox",
  specSchema,
  basicsSchema,
  secretSchema,
  confidentialKeys: ["tokenSecret", "password"],
  tagsPath: ["tags"],
  reusesIDs: true,
  validate: ({ secret }, machineName) => [
    ...strayKeyFaults(secret),
    ...nameLengthFaults("machine", machineName, MAX_NAME_LENGTH, "to fit a file name"),
  ],
  variablesUsed,
  readCredentials: ({ secret }, _, env) => readCredentials(secret, env),
  accessOf,
  sizeOf: ({ cores, sockets, memoryMiB }) => ({ cpus: cores * sockets, memoryMiB }),
  cloudOf: ({ urls }) => urls.toSorted(),
  connect: (runtime, credentials, others: Connection[]) => new Connection(runtime, credentials, others),
  createMachine,
  getMachineStatus,
  deleteMachine,
  previewDeletion,
  listMachines,
  audit,
  takeStock,
  releaseKept,
  check,
  checkBeside,
});
