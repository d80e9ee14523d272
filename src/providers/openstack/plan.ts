/** A class with all its names resolved. Create and `check` both use it, so that they cannot disagree. */
import { DriverError, type FieldPath, formatFault, refuseFaults } from "../../kit/index.js";
import type { Network } from "./api/neutron.js";
import { type Flavor, type Image, TYPED_MAPPING_API } from "./api/nova.js";
import type { Named } from "./api/service.js";
import type { ClassContext } from "./context.js";
import { isWithheld } from "./errors.js";
import * as lookups from "./lookups.js";
import { networkFaults } from "./network-features.js";
import { sizeFaults } from "./sizes.js";
import { FALLBACK_TAG, fallbacksOf, field, ROOT_DISK_TAG, rootDiskOf, type Spec, subnetsOf } from "./spec.js";

export interface Plan {
  spec: Spec;
  flavor: Flavor;
  /** The fallback flavors that exist, in the order in which they are tried. */
  fallbacks: Flavor[];
  image: Pick<Image, "id" | "minDisk">;
  networks: Network[];
  securityGroups: Named[];
  /** The root volume's type, in Cinder's spelling if the user may list the types. */
  volumeType: string | undefined;
  /** Neutron's extensions, if they could be listed. */
  extensions: string[] | undefined;
  /** Whether the zone is known to exist. It is false if the user may not list the zones. */
  zoneExists: boolean;
}

/** The result of looking up one field of the class. */
export interface Reference {
  path: FieldPath;
  value: string;
  error?: DriverError;
  /** True if the cloud denies this look-up, but a create can work without it. */
  unverified?: boolean;
}

export interface Resolution extends Omit<Plan, "flavor" | "image"> {
  flavor: Flavor | undefined;
  image: Plan["image"] | undefined;
  references: Reference[];
}

/** Looks up every name in the class. A failed look-up is recorded in `references`, and does not stop the others. */
export async function resolve(context: ClassContext, spec: Spec): Promise<Resolution> {
  const references: Reference[] = [];

  async function look<T>(path: FieldPath, value: string, find: Promise<T>, needed = true): Promise<T | undefined> {
    const reference: Reference = { path: field(...path), value };
    references.push(reference);
    return find.catch((caught) => {
      reference.error = DriverError.from(caught);
      reference.unverified = !needed && isWithheld(caught);
      return undefined;
    });
  }

  const { flavorName, imageID, keyName, availabilityZone, networkID, serverGroupID } = spec;
  const imageName = spec.imageName ?? "";
  const typeName = rootDiskOf(spec) === "by-driver" || rootDiskOf(spec) === "typed-by-nova" ? spec.rootDiskType : "";
  const networkLookups = networkID
    ? [look(["networkID"], networkID, lookups.findNetwork(context, "id", networkID))]
    : (spec.networks ?? []).map(({ id, name }, index) => {
        const [by, value] = id ? (["id", id] as const) : (["name", name ?? ""] as const);
        return look(["networks", index, by], value, lookups.findNetwork(context, by, value));
      });
  const [flavor, fallbacks, image, networks, securityGroups, volumeType, extensions, , zone] = await Promise.all([
    look(["flavorName"], flavorName, lookups.findFlavor(context, flavorName)),
    Promise.all(
      fallbacksOf(spec).map((name) => look(["tags", FALLBACK_TAG], name, lookups.findFallback(context, name))),
    ),
    imageID
      ? look(["imageID"], imageID, lookups.findImage(context, "id", imageID), false)
      : look(["imageName"], imageName, lookups.findImage(context, "name", imageName)),
    Promise.all(networkLookups),
    Promise.all(
      (spec.securityGroups ?? []).map((name, index) =>
        look(["securityGroups", index], name, lookups.findSecurityGroup(context, name)),
      ),
    ),
    typeName ? look(["rootDiskType"], typeName, lookups.findVolumeType(context, typeName), false) : undefined,
    // The list is optional: without it, Neutron's own error later names the extension that it lacks.
    lookups.findExtensions(context).catch(() => undefined),
    look(["keyName"], keyName, lookups.findKeyPair(context, keyName), false),
    look(["availabilityZone"], availabilityZone, lookups.findZone(context, availabilityZone), false),
    serverGroupID && look(["serverGroupID"], serverGroupID, lookups.findServerGroup(context, serverGroupID), false),
    rootDiskOf(spec) === "typed-by-nova" &&
      look(["tags", ROOT_DISK_TAG], TYPED_MAPPING_API, lookups.findMicroversion(context, TYPED_MAPPING_API), false),
    ...subnetsOf(spec).map((id) => {
      const index = spec.subnetIDs?.indexOf(id) ?? -1;
      return look(
        index < 0 ? ["subnetID"] : ["subnetIDs", index],
        id,
        lookups.findSubnet(context, networkID ?? "", id),
      );
    }),
  ]);
  return {
    spec,
    flavor,
    fallbacks: fallbacks.filter((fallback) => fallback !== undefined),
    image: image ?? (imageID ? { id: imageID, minDisk: 0 } : undefined),
    networks: networks.filter((network) => network !== undefined),
    securityGroups: securityGroups.filter((group) => group !== undefined),
    volumeType: volumeType?.name ?? (typeName || undefined),
    extensions,
    zoneExists: zone !== undefined,
    references,
  };
}

/** Resolves the class, or throws one error that names every field that could not be resolved. */
export async function resolvePlan(context: ClassContext, spec: Spec): Promise<Plan> {
  const { references, flavor, image, ...rest } = await resolve(context, spec);
  // A fallback flavor that no longer exists must not block a class whose own flavor does.
  const withdrawn = references.filter(({ path, error }) => path.includes(FALLBACK_TAG) && isAbsentFlavor(error));
  for (const { value } of withdrawn) context.log.warn(`fallback flavor "${value}" does not exist, and is left out`);
  const failed = references
    .filter((reference) => !reference.unverified && !withdrawn.includes(reference))
    .flatMap(({ path, error }) => (error ? [{ path, error }] : []));
  if (flavor && image && failed.length === 0) {
    const plan = { ...rest, flavor, image };
    refuseFaults([...sizeFaults(plan), ...networkFaults(plan)]);
    return plan;
  }

  const errors = failed.map(({ error }) => error);
  const unanswered = errors.find((error) => !(error instanceof lookups.Unresolved));
  const decisive = errors.find(({ code }) => code !== "ResourceExhausted") ?? errors[0];
  const message = failed.map(({ path, error }) => formatFault({ path, message: error.message })).join("; ");
  throw unanswered ?? decisive?.with({ message });
}

function isAbsentFlavor(error: DriverError | undefined): boolean {
  return error?.shortages.some(({ resource }) => resource === "flavor") ?? false;
}
