import type { ClassInput, ProviderModule } from "../../driver/provider.js";
import { type Fault, faultsOf, nameLengthFaults, secretText } from "../../driver/validation.js";
import { createProvider } from "./provider.js";
import { secretSchema, strayKeyFaults, variablesUsed } from "./secret.js";
import { specSchema } from "./spec.js";

/** The name is part of the ISO's file name, which may have 255 characters. */
const MAX_NAME_LENGTH = 200;

export const proxmoxModule: ProviderModule = {
  specSchema,
  secretSchema,
  confidentialKeys: ["tokenSecret", "password"],
  tagsPath: ["tags"],
  tagSchemas: {},
  holdsOnShortage: true,
  validate: ({ spec, secret }: ClassInput, machineName?: string): Fault[] => [
    ...faultsOf(specSchema, spec, ["providerSpec"]),
    ...faultsOf(secretSchema, secretText(secret), ["secret"]),
    ...strayKeyFaults(secret),
    ...nameLengthFaults(machineName, MAX_NAME_LENGTH, "to fit a file name"),
  ],
  variablesUsed,
  createProvider,
};
