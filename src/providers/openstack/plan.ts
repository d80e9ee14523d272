/** A class with every name in it resolved. Create and check share it, so that they cannot disagree. */
import { DriverError } from "../../driver/errors.js";
import { type FieldPath, formatPath } from "../../driver/validation.js";
import type { Network } from "./api/neutron.js";
import type { Flavor, Image } from "./api/nova.js";
import type { Named } from "./api/service.js";
import * as lookups from "./lookups.js";
import type { ClassScope } from "./scope.js";
import { rootDiskOf, type Spec, subnetsOf } from "./spec.js";

export interface Plan {
  spec: Spec;
  flavor: Flavor;
  image: Image;
  networks: Network[];
  securityGroups: Named[];
  volumeType: Named | undefined;
}

/** How the look-up of one field ended. */
export interface Reference {
  path: FieldPath;
  value: string;
  error?: DriverError;
  /** The user may not read it, but a create does not need to. */
  unverified?: boolean;
}

export interface Survey extends Omit<Plan, "flavor" | "image"> {
  flavor: Flavor | undefined;
  image: Image | undefined;
  references: Reference[];
}

/** Looks every name up, and goes on past those that fail. */
export async function survey(scope: ClassScope, spec: Spec): Promise<Survey> {
  const references: Reference[] = [];

  async function look<T>(field: FieldPath, value: string, find: Promise<T>, needed = true): Promise<T | undefined> {
    const reference: Reference = { path: ["providerSpec", "spec", ...field], value };
    references.push(reference);
    return find.catch((caught) => {
      reference.error = DriverError.from(caught);
      reference.unverified = !needed && reference.error.code === "PermissionDenied";
      return undefined;
    });
  }

  const { flavorName, imageID, keyName, availabilityZone, networkID, serverGroupID } = spec;
  const imageKey = imageID || spec.imageName || "";
  const typeName = rootDiskOf(spec) === "by-driver" || rootDiskOf(spec) === "typed-by-nova" ? spec.rootDiskType : "";
  const networkLookups = networkID
    ? [look(["networkID"], networkID, lookups.findNetwork(scope, "id", networkID))]
    : (spec.networks ?? []).map(({ id, name }, index) => {
        const [by, value] = id ? (["id", id] as const) : (["name", name ?? ""] as const);
        return look(["networks", index, by], value, lookups.findNetwork(scope, by, value));
      });
  const [flavor, image, networks, securityGroups, volumeType] = await Promise.all([
    look(["flavorName"], flavorName, lookups.findFlavor(scope, flavorName)),
    look([imageID ? "imageID" : "imageName"], imageKey, lookups.findImage(scope, imageID ? "id" : "name", imageKey)),
    Promise.all(networkLookups),
    Promise.all(
      (spec.securityGroups ?? []).map((name, index) =>
        look(["securityGroups", index], name, lookups.findSecurityGroup(scope, name)),
      ),
    ),
    typeName ? look(["rootDiskType"], typeName, lookups.findVolumeType(scope, typeName), false) : undefined,
    look(["keyName"], keyName, lookups.findKeyPair(scope, keyName), false),
    look(["availabilityZone"], availabilityZone, lookups.findZone(scope, availabilityZone), false),
    serverGroupID && look(["serverGroupID"], serverGroupID, lookups.findServerGroup(scope, serverGroupID), false),
    ...subnetsOf(spec).map((id) => {
      const index = spec.subnetIDs?.indexOf(id) ?? -1;
      return look(index < 0 ? ["subnetID"] : ["subnetIDs", index], id, lookups.findSubnet(scope, networkID ?? "", id));
    }),
  ]);
  return {
    spec,
    flavor,
    image,
    networks: networks.filter((network) => network !== undefined),
    securityGroups: securityGroups.filter((group) => group !== undefined),
    volumeType,
    references,
  };
}

/** Throws one error that names every field which the cloud does not know. */
export async function resolvePlan(scope: ClassScope, spec: Spec): Promise<Plan> {
  const { references, flavor, image, ...rest } = await survey(scope, spec);
  const failed = references.flatMap(({ path, error, unverified }) => (error && !unverified ? [{ path, error }] : []));
  if (flavor && image && failed.length === 0) return { ...rest, flavor, image };

  const unanswered = failed.find(({ error }) => !(error instanceof lookups.Unresolved));
  if (unanswered) throw unanswered.error;
  const code = failed.find(({ error }) => error.code !== "ResourceExhausted")?.error.code ?? "ResourceExhausted";
  throw new DriverError(code, failed.map(({ path, error }) => `${formatPath(path)}: ${error.message}`).join("; "));
}
