import * as z from "zod";
import { type ClassInput, parseCredentials } from "../../kit/index.js";
import { parseJson } from "../../support/json.js";
import { uuid } from "./spec.js";

const keyFileSchema = z.union([
  z.object({
    credentials: z.object({
      kid: z.string(),
      iss: z.string(),
      sub: z.string(),
      aud: z.string(),
      privateKey: z.string().nullish(),
      tokenEndpoint: z.string().nullish(),
    }),
  }),
  // An empty key file, `{}`, which classes for a mock server use together with STACKIT_NO_AUTH.
  z.strictObject({ credentials: z.undefined().optional() }),
]);

export type ServiceAccountKey = NonNullable<z.output<typeof keyFileSchema>["credentials"]>;

export const secretSchema = z.object({
  "project-id": uuid.describe("The ID of the STACKIT project."),
  "serviceaccount.json": z
    .string()
    .refine(
      (text) => keyFileSchema.safeParse(parseJson(text)).success,
      "must be the JSON file of a service account key, with kid, iss, sub and aud under credentials",
    )
    .describe("The key file of a service account, as STACKIT issues it."),
  userData: z.string().optional().describe("The server's user data."),
});

export interface Credentials {
  projectID: string;
  key: ServiceAccountKey | undefined;
}

export function readCredentials(secret: ClassInput["secret"]): Credentials {
  const values = parseCredentials(secretSchema, secret);
  const keyFile = keyFileSchema.parse(parseJson(values["serviceaccount.json"]));
  return { projectID: values["project-id"], key: keyFile.credentials };
}
