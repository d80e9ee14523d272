import type { Audit, Listing } from "../../kit/index.js";
import { type ClassContext, secretsOf } from "./context.js";

/** `describe` shows no user data. Deleting a request tells its service nothing, so there is no command for that. */
export async function audit(context: ClassContext, { parts }: Listing): Promise<Audit> {
  const { namespace } = secretsOf(context);
  return {
    parts: parts.map((part) => ({ ...part, inspect: [["kubectl", "describe", "secret", "-n", namespace, part.id]] })),
  };
}
