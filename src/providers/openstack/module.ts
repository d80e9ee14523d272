import { defineProvider, type Fault, parseCredentials } from "../../kit/index.js";
import { isRecord, valueAt } from "../../support/json.js";
import { connect } from "./api/connection.js";
import { audit } from "./audit.js";
import { check } from "./check.js";
import { createMachine } from "./create.js";
import { deleteMachine, previewDeletion } from "./delete.js";
import { listMachines } from "./list.js";
import { descriptionFaults, keysOf } from "./ownership.js";
import { releaseKept } from "./release.js";
import { accessOf, credentialsSchema, secretSchema } from "./secret.js";
import { basicsSchema, specSchema, tagSchemas } from "./spec.js";
import { getMachineStatus } from "./status.js";
import { takeStock } from "./stock.js";
import { encodeUserData, userDataFaults } from "./user-data.js";

export default defineProvider({
  name: "OpenStack",
  specSchema,
  basicsSchema,
  secretSchema,
  confidentialKeys: ["password", "applicationCredentialSecret", "clientKey"],
  tagsPath: ["spec", "tags"],
  tagSchemas,
  validate: ({ machineClass, spec, secret }) => [
    ...markFaults(valueAt(spec, "spec", "tags"), machineClass.namespace),
    ...userDataFaults(secret.userData),
  ],
  readCredentials: ({ secret }, { region }) => ({ ...parseCredentials(credentialsSchema, secret), region }),
  accessOf,
  userDataOf: (_, { path, bytes }) => ({ path, bytes: Buffer.from(encodeUserData(bytes), "base64") }),
  connect,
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

function markFaults(tags: unknown, namespace: string): Fault[] {
  const messages = isRecord(tags) ? descriptionFaults({ ...keysOf(tags), namespace }) : [];
  return messages.map((message) => ({ path: ["providerSpec", "spec", "tags"], message }));
}
