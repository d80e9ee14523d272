import type { ClassInput, ProviderModule } from "../../driver/provider.js";
import { type Fault, faultsOf, secretText } from "../../driver/validation.js";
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
  validate: ({ spec, secret }: ClassInput): Fault[] => [
    ...faultsOf(specSchema, spec, ["providerSpec"]),
    ...faultsOf(secretSchema, secretText(secret), ["secret"]),
    ...userDataFaults(secret.userData),
  ],
  createProvider,
};
