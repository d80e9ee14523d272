import type { ClassInput, ProviderModule } from "../../driver/provider.js";
import { type Fault, faultsOf, secretText } from "../../driver/validation.js";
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
  validate({ spec, secret }: ClassInput, machineName = ""): Fault[] {
    const tooLong = { path: ["machine", "name"], message: `must be at most ${MAX_VM_NAME} characters, as a VM's name` };
    return [
      ...faultsOf(specSchema, asUpstreamReads(spec), ["providerSpec"]),
      ...faultsOf(secretSchema, secretText(secret), ["secret"]),
      ...(machineName.length > MAX_VM_NAME ? [tooLong] : []),
    ];
  },
  createProvider,
};
