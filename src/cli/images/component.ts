/** Finds the components in a document, in each of the forms that the Open Component Model (OCM) has for them. */
import type { Place } from "./place.js";

export interface Component {
  name: string;
  version: Place;
  resources: Place;
  references: Place[];
  /** `signatures` and `nestedDigests` are the fields that signing a component adds. */
  signatures: Place;
  nestedDigests: Place;
}

export const NAME_LABEL = "imagevector.gardener.cloud/name";
export const IMAGES_LABEL = "imagevector.gardener.cloud/images";
const REFERENCE_KEYS = ["componentReferences", "references"];

export function componentsOf(root: Place): Component[] {
  // A list of components can be a constructor's, or one of the two forms that `ocm get` prints as JSON.
  const list = [root.at("components"), root.at("items"), root].find(({ found }) => Array.isArray(found.value));
  if (list) return list.items.flatMap(componentsOf);
  // The component can be in a descriptor of schema v2 or v3alpha1, or be an entry of a constructor.
  const body = [root.at("component"), root.at("spec"), root].find(({ found }) =>
    ["resources", ...REFERENCE_KEYS].some((key) => found.keys.includes(key)),
  );
  if (!body) return [];
  const head = root.at("metadata").isSet ? root.at("metadata") : body;
  return [
    {
      name: head.at("name").text,
      version: head.at("version"),
      resources: body.at("resources"),
      references: REFERENCE_KEYS.flatMap((key) => body.at(key).items),
      signatures: root.at("signatures"),
      nestedDigests: root.at("nestedDigests"),
    },
  ];
}

/** Whether a reference means this version of this component. */
export function pointsAt(reference: Place, { name, version }: Component): boolean {
  return reference.at("componentName").text === name && reference.at("version").text === version.text;
}

/**
 * Whether this is the sidecar's own component. Gardener names it after its repository, which has the sidecar's name.
 */
export function isComponentOf(sidecar: string, componentName: string): boolean {
  return componentName.endsWith(`/${sidecar}`);
}

export function findLabel(owner: Place, name: string): Place | undefined {
  return owner.at("labels").items.find((label) => label.at("name").text === name);
}
