import type { FieldPath } from "../../kit/index.js";
import { didYouMean } from "../../support/nearest.js";
import type { ClassContext } from "./context.js";
import type { Obstacle } from "./site.js";

/** What a login needs, and below which ACL path, for a list to show one. */
const SHOWN_WITH = {
  storage: ["Datastore.Audit", "/storage"],
  "PCI mapping": ["Mapping.Use", "/mapping/pci"],
} as const;

/** For a name that is not among those `listed`. Lists leave out what the login may not see. */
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
