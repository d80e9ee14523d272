/** Writes the OCM resource from which the tooling of a Gardener installation takes the sidecar's image. */
import { isRecord } from "../../support/json.js";
import { type Component, findLabel, isComponentOf, NAME_LABEL } from "./component.js";
import type { Edit, Place } from "./place.js";
import { type Image, referenceOf } from "./reference.js";
import { versionOf } from "./version.js";

const IMAGE_TYPES = /^oci(Image|Artifact)$/i;
/** Gardener's tooling ignores resources of any other type. */
const IMAGE_TYPE = "ociImage";
const REPOSITORY_LABEL = "imagevector.gardener.cloud/repository";
const SOURCE_LABEL = "imagevector.gardener.cloud/source-repository";
const TARGET_LABEL = "imagevector.gardener.cloud/target-version";
/** Gardener's tooling can be configured to prefer this label to the resource's own image reference. */
const ORIGINAL_LABEL = "cloud.gardener.cnudie/migration/original_ref";

/** One entry of the image vector override that the tooling derives from the component. */
export interface Entry {
  sidecar: string;
  /** The Kubernetes versions that it is for. Empty means all. */
  targetVersion: string;
  labels: unknown[];
}

export function isImage(resource: Place): boolean {
  return IMAGE_TYPES.test(resource.at("type").text);
}

/** The name that the resource has in an image vector. */
export function imageNameOf(resource: Place): string {
  return findLabel(resource, NAME_LABEL)?.at("value").text || resource.at("name").text;
}

/** Points the resources `own` at the image, and adds one for each of `entries` that they do not cover. */
export function writeResources(
  component: Component,
  own: readonly Place[],
  entries: readonly Entry[],
  image: Image,
  componentVersion: string,
): Edit[] {
  const identities = new Identities();
  for (const other of component.resources.items) {
    if (!own.some((one) => one.is(other))) {
      identities.claim(other.at("name").text, extraIdentityOf(other));
    }
  }
  const edits = own.flatMap((resource) => {
    // OCM's schema asks that a local resource have its component's version.
    const version = (resource.at("relation").text === "local" && componentVersion) || versionOf(image);
    return [
      ...rewriteImage(resource, image),
      ...resource.at("version").set(version),
      ...rewriteIdentity(resource, image, version, identities),
      ...rewriteLabels(resource, image, component),
    ];
  });
  const covered = new Set(
    own.map((one) => `${imageNameOf(one)} ${findLabel(one, TARGET_LABEL)?.at("value").text ?? ""}`),
  );
  const added = entries.flatMap((entry) => {
    const key = `${entry.sidecar} ${entry.targetVersion}`;
    if (covered.has(key)) return [];
    covered.add(key);
    return [newResource(entry, image, identities.claim(entry.sidecar, {}))];
  });
  return [...edits, ...component.resources.append(added)];
}

function newResource({ sidecar, targetVersion, labels }: Entry, image: Image, extraIdentity: object): object {
  return {
    name: sidecar,
    version: versionOf(image),
    ...(Object.keys(extraIdentity).length > 0 && { extraIdentity }),
    type: IMAGE_TYPE,
    relation: "external",
    access: accessTo(image),
    labels: [
      { name: NAME_LABEL, value: sidecar },
      { name: REPOSITORY_LABEL, value: image.repository },
      ...(targetVersion ? [{ name: TARGET_LABEL, value: targetVersion }] : []),
      ...labels,
    ],
  };
}

function accessTo(image: Image): object {
  return { type: "ociRegistry", imageReference: referenceOf(image) };
}

function rewriteImage(resource: Place, image: Image): Edit[] {
  const access = resource.at("access");
  const input = resource.at("input");
  if (!access.isSet && !input.isSet) throw resource.fault('the resource has no "access"');
  const reference = access.at("imageReference");
  return [
    ...resource.at("type").set(IMAGE_TYPE),
    ...(reference.isSet ? reference.set(referenceOf(image)) : access.set(accessTo(image))),
    ...input.remove(),
    ...resource.at("digest").update(null),
    ...resource.at("srcRefs").remove(),
  ];
}

function rewriteIdentity(resource: Place, image: Image, version: string, identities: Identities): Edit[] {
  const repeated = Object.entries({
    version,
    "imagevector-gardener-cloud+repository": image.repository,
    "imagevector-gardener-cloud+tag": image.tag,
  });
  const before = extraIdentityOf(resource);
  const after = identities.claim(resource.at("name").text, {
    ...before,
    ...Object.fromEntries(repeated.filter(([key]) => key in before)),
  });
  const place = resource.at("extraIdentity");
  if (place.found.keys.length > 0) return Object.entries(after).flatMap(([key, value]) => place.at(key).set(value));
  return Object.keys(after).length > 0 ? place.set(after) : [];
}

function rewriteLabels(resource: Place, image: Image, component: Component): Edit[] {
  const sidecar = imageNameOf(resource);
  // Without this label, the tooling puts a resource in no override, unless a reference to its component names it.
  const lacksName = !findLabel(resource, NAME_LABEL) && !isComponentOf(sidecar, component.name);
  return [
    findLabel(resource, REPOSITORY_LABEL)?.at("value").set(image.repository),
    findLabel(resource, ORIGINAL_LABEL)?.at("value").set(referenceOf(image)),
    findLabel(resource, SOURCE_LABEL)?.remove(),
    resource.at("labels").append(lacksName ? [{ name: NAME_LABEL, value: sidecar }] : []),
  ].flatMap((edits) => edits ?? []);
}

function extraIdentityOf(resource: Place): Record<string, unknown> {
  const { value } = resource.at("extraIdentity").found;
  return isRecord(value) ? value : {};
}

/**
 * Keeps the identities of resources unique. OCM rejects two resources with the same name and `extraIdentity`, and those
 * written here all have the same version, so that cannot tell them apart.
 */
class Identities {
  readonly #taken = new Set<string>();

  /** Reserves an identity. Returns `extra`, with a `variant` added if another resource already has that identity. */
  claim(name: string, extra: Record<string, unknown>): Record<string, unknown> {
    for (let variant = 1; ; variant++) {
      const candidate = variant === 1 ? extra : { ...extra, variant: String(variant) };
      const pairs = Object.entries(candidate).filter(([key]) => key !== "version");
      const identity = JSON.stringify([name, pairs.sort()]);
      if (this.#taken.has(identity)) continue;
      this.#taken.add(identity);
      return candidate;
    }
  }
}
