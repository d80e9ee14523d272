import type { Audit, Listing } from "../../kit/index.js";
import { type ClassContext, secretsOf } from "./context.js";

/**
 * Suggests `kubectl describe`, which shows no user data. There is no remove command, because deleting a request by hand
 * does not tell the service to destroy the instance.
 */
export async function audit(context: ClassContext, { parts }: Listing): Promise<Audit> {
  const { namespace } = secretsOf(context);
  return {
    parts: parts.map((part) => ({ ...part, inspect: [["kubectl", "describe", "secret", "-n", namespace, part.id]] })),
  };
}
