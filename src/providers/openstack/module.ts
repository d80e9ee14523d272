import type { ClassInput, ProviderModule } from "../../driver/provider.js";
import { type Fault, faultsOf, secretText } from "../../driver/validation.js";
import { isRecord, valueAt } from "../../support/json.js";
import { descriptionFaults, keysOf } from "./ownership.js";
import { createProvider } from "./provider.js";
import { secretSchema } from "./secret.js";
import { specSchema, tagSchemas } from "./spec.js";
import { userDataFaults } from "./user-data.js";

export const openstackModule: ProviderModule = {
  specSchema,
  secretSchema,
  confidentialKeys: ["password", "applicationCredentialSecret", "clientKey"],
  tagsPath: ["spec", "tags"],
  tagSchemas,
  holdsOnShortage: true,
  validate: ({ machineClass, spec, secret }: ClassInput): Fault[] => [
    ...faultsOf(specSchema, spec, ["providerSpec"]),
    ...markFaults(valueAt(spec, "spec", "tags"), machineClass.namespace),
    ...faultsOf(secretSchema, secretText(secret), ["secret"]),
    ...userDataFaults(secret.userData),
  ],
  createProvider,
};

function markFaults(tags: unknown, namespace: string): Fault[] {
  const messages = isRecord(tags) ? descriptionFaults({ ...keysOf(tags), namespace }) : [];
  return messages.map((message) => ({ path: ["providerSpec", "spec", "tags"], message }));
}
