/** The placeholders that MCM replaces in user data before a create. It also knows them URL-escaped, for Ignition. */
import type { Secret } from "../../driver/generated/mcm/driver/v1/driver.js";

export const BOOTSTRAP_TOKEN = "<<BOOTSTRAP_TOKEN>>";
export const MACHINE_NAME = "<<MACHINE_NAME>>";
/** Kubernetes' limit on a name. The driver rejects a longer one, so it is not copied into the user data first. */
const MAX_NAME_LENGTH = 253;

export function formsOf(placeholder: string): string[] {
  return [placeholder, encodeURIComponent(placeholder)];
}

export function mentions(userData: Buffer | undefined, placeholder: string): boolean {
  return formsOf(placeholder).some((form) => userData?.includes(form));
}

export function withMachineName(secret: Secret, name: string): Secret {
  const { userData } = secret.data;
  if (!userData || name.length > MAX_NAME_LENGTH) return secret;
  // Latin-1 keeps every byte, so compressed user data survives. A valid name needs no URL-escaping.
  const filled = userData
    .toString("latin1")
    .replaceAll(MACHINE_NAME, () => name)
    .replaceAll(encodeURIComponent(MACHINE_NAME), () => name);
  return { ...secret, data: { ...secret.data, userData: Buffer.from(filled, "latin1") } };
}
