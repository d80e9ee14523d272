import type { ClassInput, ProviderModule, VariableUse } from "../../driver/provider.js";
import { type Fault, faultsOf, nameLengthFaults, secretText } from "../../driver/validation.js";
import type { Environment } from "../../support/http/proxy.js";
import { createProvider } from "./provider.js";
import { secretSchema } from "./secret.js";
import { asUpstreamReads, specSchema } from "./spec.js";

const MAX_VM_NAME = 80;
const PASSWORD_VARIABLES = ["VMWARE_MACHINE_PASSWORD", "VMWARE_MACHINE_PASSWORD_HASH"];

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
  variablesUsed: (_: ClassInput, env: Environment): VariableUse[] =>
    PASSWORD_VARIABLES.filter((name) => env[name]).map((name) => ({ name, gives: "guest's password" })),
  createProvider,
};
