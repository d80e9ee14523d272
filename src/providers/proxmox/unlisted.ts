import type { FieldPath } from "../../kit/index.js";
import { didYouMean } from "../../support/nearest.js";
import type { ClassContext } from "./context.js";
import type { Obstacle } from "./site.js";

/** The privilege, and the parent of the ACL path, that a user needs for Proxmox to list an object of each kind. */
const SHOWN_WITH = {
  storage: ["Datastore.Audit", "/storage"],
  "PCI mapping": ["Mapping.Use", "/mapping/pci"],
} as const;

/**
 * Builds the error for a name that is not in `listed`. Lists omit what the user may not see, so it also checks the
 * privilege.
 */
export async function unlisted(
  { connection, signal }: ClassContext,
  kind: keyof typeof SHOWN_WITH,
  name: string,
  listed: string[],
  path: FieldPath,
): Promise<Obstacle> {
  const [privilege, parent] = SHOWN_WITH[kind];
  const aclPath = `${parent}/${name}`;
  const denied = !(await connection.hasPrivilege(privilege, aclPath, signal));
  const doubt = denied ? `, or ${privilege} on ${aclPath} is missing` : "";
  return { path, denied, message: `the cluster has no ${kind} ${name}${didYouMean(name, listed)}${doubt}` };
}
