import { defineProvider } from "../../kit/index.js";
import { Connection } from "./api/connection.js";
import { accessOf, variablesUsed } from "./api/session.js";
import { audit } from "./audit.js";
import { check } from "./check.js";
import { createMachine } from "./create.js";
import { deleteMachine, previewDeletion } from "./delete.js";
import { listMachines } from "./list.js";
import { nameFaults } from "./ownership.js";
import { readCredentials, secretSchema } from "./secret.js";
import { basicsSchema, specSchema } from "./spec.js";
import { getMachineStatus } from "./status.js";

export default defineProvider({
  name: "stackit",
  specSchema,
  basicsSchema,
  decodesLikeGo: { twoSpellings: "refused" },
  secretSchema,
  confidentialKeys: ["serviceaccount.json"],
  tagsPath: ["labels"],
  validate: ({ machineClass }, machineName) => nameFaults(machineClass.name, machineName),
  variablesUsed,
  readCredentials: ({ secret }, { region }) => ({ ...readCredentials(secret), region }),
  accessOf: (credentials, _, env) => accessOf(credentials, env),
  userDataOf: ({ userData }, ofSecret) =>
    userData ? { path: ["providerSpec", "userData"], bytes: Buffer.from(userData) } : ofSecret,
  connect: (runtime, credentials) => new Connection(runtime, credentials),
  createMachine,
  getMachineStatus,
  deleteMachine,
  previewDeletion,
  listMachines,
  audit,
  check,
});
