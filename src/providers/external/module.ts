import * as z from "zod";
import { defineProvider } from "../../kit/index.js";
import { Connection } from "./api/connection.js";
import { accessOf, KUBECONFIG_VARIABLE } from "./api/kubeconfig.js";
import { audit } from "./audit.js";
import { check } from "./check.js";
import { createMachine } from "./create.js";
import { deleteMachine, previewDeletion } from "./delete.js";
import { listMachines } from "./list.js";
import { nameFaults } from "./ownership.js";
import { secretSchema, sizeFaults } from "./secret.js";
import { specSchema } from "./spec.js";
import { getMachineStatus } from "./status.js";

export default defineProvider({
  name: "external",
  specSchema,
  basicsSchema: z.object({}),
  secretSchema,
  confidentialKeys: [],
  tagsPath: ["tags"],
  // An attempt only reads the service's answer. A hold would save nothing, and would hide a later answer.
  holdsOnShortage: false,
  createReturnsEarly: true,
  validate: (input, machineName) => [...sizeFaults(input), ...nameFaults(input, machineName)],
  variablesUsed: (_, env) => (env[KUBECONFIG_VARIABLE] ? [{ name: KUBECONFIG_VARIABLE, gives: "login" }] : []),
  // The kubeconfig is the driver's own, and no class has a login.
  readCredentials: () => undefined,
  accessOf: (_, __, env) => accessOf(env),
  connect: (runtime) => new Connection(runtime),
  createMachine,
  getMachineStatus,
  deleteMachine,
  previewDeletion,
  listMachines,
  audit,
  check,
});
