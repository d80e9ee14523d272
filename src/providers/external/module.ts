import type { ClassInput, ProviderModule } from "../../driver/provider.js";
import { type Fault, faultsOf } from "../../driver/validation.js";
import { nameFaults } from "./ownership.js";
import { createProvider } from "./provider.js";
import { secretSchema, sizeFaults } from "./secret.js";
import { specSchema } from "./spec.js";

export const externalModule: ProviderModule = {
  specSchema,
  secretSchema,
  confidentialKeys: [],
  tagsPath: ["tags"],
  tagSchemas: {},
  // An attempt only reads the service's answer. A hold would save nothing, and would hide a later answer.
  holdsOnShortage: false,
  validate: (input: ClassInput, machineName?: string): Fault[] => [
    ...faultsOf(specSchema, input.spec, ["providerSpec"]),
    ...sizeFaults(input),
    ...nameFaults(input, machineName),
  ],
  createProvider,
};
