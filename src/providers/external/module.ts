import type { ClassInput, ProviderModule, VariableUse } from "../../driver/provider.js";
import { type Fault, faultsOf } from "../../driver/validation.js";
import type { Environment } from "../../support/http/proxy.js";
import { KUBECONFIG_VARIABLE } from "./api/kubeconfig.js";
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
  variablesUsed: (_: ClassInput, env: Environment): VariableUse[] =>
    env[KUBECONFIG_VARIABLE] ? [{ name: KUBECONFIG_VARIABLE, gives: "login" }] : [],
  createProvider,
};
