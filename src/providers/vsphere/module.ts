import type { ClassInput, ProviderModule } from "../../driver/provider.js";
import { type Fault, faultsOf, nameLengthFaults, secretText } from "../../driver/validation.js";
import { createProvider } from "./provider.js";
import { secretSchema } from "./secret.js";
import { asUpstreamReads, specSchema } from "./spec.js";

const MAX_VM_NAME = 80;

export const vsphereModule: ProviderModule = {
  specSchema,
  secretSchema,
  confidentialKeys: ["vspherePassword"],
  tagsPath: ["tags"],
  tagSchemas: {},
  holdsOnShortage: true,
  validate: ({ spec, secret }: ClassInput, machineName?: string): Fault[] => [
    ...faultsOf(specSchema, asUpstreamReads(spec), ["providerSpec"]),
    ...faultsOf(secretSchema, secretText(secret), ["secret"]),
    ...nameLengthFaults(machineName, MAX_VM_NAME, "as a VM's name"),
  ],
  createProvider,
};
