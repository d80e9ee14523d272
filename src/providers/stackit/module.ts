import type { ClassInput, ProviderModule } from "../../driver/provider.js";
import { type Fault, faultsOf, secretText } from "../../driver/validation.js";
import { variablesUsed } from "./api/session.js";
import { nameFaults } from "./ownership.js";
import { createProvider } from "./provider.js";
import { secretSchema } from "./secret.js";
import { asGoDecodes, specSchema } from "./spec.js";

export const stackitModule: ProviderModule = {
  specSchema,
  secretSchema,
  confidentialKeys: ["serviceaccount.json"],
  tagsPath: ["labels"],
  tagSchemas: {},
  holdsOnShortage: true,
  validate: ({ machineClass, spec, secret }: ClassInput, machineName?: string): Fault[] => [
    ...faultsOf(specSchema, asGoDecodes(specSchema, spec), ["providerSpec"]),
    ...faultsOf(secretSchema, secretText(secret), ["secret"]),
    ...nameFaults(machineClass.name, machineName),
  ],
  variablesUsed,
  createProvider,
};
