import * as z from "zod";
import type { ClassInput, Fault } from "../../kit/index.js";
import { MIB } from "../../support/units.js";

/** Kubernetes takes 1 MiB of data in a Secret, and the Machine's names need a little of that. */
export const MAX_PAYLOAD_BYTES = MIB - 1024;

export const secretSchema = z.object({
  userData: z
    .string()
    .optional()
    .describe("The user data. It is the only key of the Secret that the driver passes to your service."),
});

export function payloadBytes({ spec, secret }: ClassInput): number {
  return Buffer.byteLength(JSON.stringify(spec)) + (secret.userData?.length ?? 0);
}

export function sizeFaults(input: ClassInput): Fault[] {
  const bytes = payloadBytes(input);
  if (bytes <= MAX_PAYLOAD_BYTES) return [];
  const message = `has ${bytes} bytes together with the providerSpec; a request takes ${MAX_PAYLOAD_BYTES}`;
  return [{ path: ["secret", "userData"], message }];
}
