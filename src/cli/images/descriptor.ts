/** Replaces the sidecar's image in OCM component descriptors and constructors. */
import { UsageError } from "../usage.js";
import { parseYaml } from "../yaml/parse.js";
import { type Component, componentsOf, pointsAt } from "./component.js";
import { applyEdits } from "./edit.js";
import { type Edit, Place } from "./place.js";
import type { Image } from "./reference.js";
import { findReferenced, type Referenced } from "./referenced.js";
import { imageNameOf, isImage, writeResources } from "./resource.js";
import { isVersion, updateVersion } from "./version.js";

export interface Swap {
  image: Image;
  sidecars: readonly string[];
  /** If true, each of `sidecars` must be in the file. Otherwise one is enough. */
  needsAll: boolean;
  componentVersion?: string;
}

export interface Replaced {
  text: string;
  /** What is left for the user to do. */
  warnings: string[];
}

/** A component that has sidecars, as its own resources or through references to other components. */
interface Holder {
  component: Component;
  own: Place[];
  referenced: Referenced[];
}

export function replaceSidecars(text: string, file: string, swap: Swap): Replaced {
  const documents = parseYaml(text, file);
  const components = documents.flatMap((document) => componentsOf(new Place(document)));
  if (components.length === 0) {
    throw new UsageError(`${file}: is not a component descriptor or constructor: it has no resources or references`);
  }
  const holders = findHolders(components, swap.sidecars);
  const absent = swap.sidecars.filter((sidecar) => !holders.some((holder) => holds(holder, sidecar)));
  if (holders.length === 0 || (swap.needsAll && absent.length > 0)) {
    throw new UsageError(`${file}: has no image resource or reference named ${absent.join(" or ")}`);
  }
  if (swap.componentVersion !== undefined && holders.length > 1) {
    const names = holders.map(({ component }) => component.name).join(" and ");
    throw new UsageError(`${file}: --component-version is for one component, but ${names} have a sidecar`);
  }

  const passedOver = components
    .flatMap(({ resources }) => resources.items)
    .filter((resource) => !isImage(resource) && absent.includes(imageNameOf(resource)))
    .map((resource) => `the resource ${imageNameOf(resource)} is not replaced, since its type is not ociImage`);
  const { edits, warnings } = plan(components, holders, swap);
  return { text: applyEdits(text, file, documents, edits), warnings: [...passedOver, ...warnings] };
}

function plan(
  components: readonly Component[],
  holders: readonly Holder[],
  swap: Swap,
): { edits: Edit[]; warnings: string[] } {
  const edits: Edit[] = [];
  const warnings: string[] = [];
  /** The components that change, each with its new version. */
  const changed = new Map<Component, string>();
  for (const holder of holders) {
    const version = swap.componentVersion ?? holder.component.version.text;
    const own = rewrite(holder, swap.image, version);
    if (own.length > 0) changed.set(holder.component, version);
    edits.push(...own);
    for (const { reference } of holder.referenced.filter(({ listsImages }) => !listsImages)) {
      const name = reference.at("componentName").text;
      warnings.push(`the reference to ${name} named no image, so see that ${holder.component.name} is the extension`);
    }
  }
  // A component that references a changed one changes too. The loop also visits the entries that it adds.
  for (const [component, version] of changed) {
    for (const parent of components) {
      const references = parent.references.filter((reference) => pointsAt(reference, component));
      const stale = references.flatMap((one) => [...updateVersion(one, version), ...one.at("digest").update(null)]);
      const isTouched = stale.length > 0 || (references.length > 0 && signingOf(parent).length > 0);
      if (isTouched && !changed.has(parent)) changed.set(parent, parent.version.text);
      edits.push(...stale);
    }
    edits.push(...signingOf(component).flatMap((one) => one.remove()));
    const hasSidecar = holders.some((holder) => holder.component === component);
    warnings.push(...warningsOf(component, version, hasSidecar));
  }
  return { edits, warnings };
}

function findHolders(components: readonly Component[], sidecars: readonly string[]): Holder[] {
  const all = components.map((component) => ({
    component,
    own: component.resources.items.filter((one) => isImage(one) && sidecars.includes(imageNameOf(one))),
    referenced: component.references.flatMap((reference) => findReferenced(reference, sidecars)),
  }));
  const references = all.flatMap(({ referenced }) => referenced.map(({ reference }) => reference));
  return all.filter(
    ({ component, own, referenced }) =>
      // Skip the component that a sidecar was referenced from. It is Gardener's, and no longer affects the override.
      own.length + referenced.length > 0 && !references.some((reference) => pointsAt(reference, component)),
  );
}

function holds({ own, referenced }: Holder, sidecar: string): boolean {
  const entries = referenced.flatMap((one) => one.entries);
  return own.some((one) => imageNameOf(one) === sidecar) || entries.some((entry) => entry.sidecar === sidecar);
}

function rewrite({ component, own, referenced }: Holder, image: Image, version: string): Edit[] {
  const entries = referenced.flatMap((one) => one.entries);
  const edits = [...referenced.flatMap((one) => one.edits), ...writeResources(component, own, entries, image, version)];
  const before = component.version.text;
  if (version === before) return edits;
  const followers = component.resources.items.filter(
    (resource) => isLocal(resource) && resource.at("version").text === before && !own.some((one) => one.is(resource)),
  );
  return [...edits, ...component.version.set(version), ...followers.flatMap((one) => updateVersion(one, version))];
}

/** In a constructor, a resource with an `input` is local without saying so. */
function isLocal(resource: Place): boolean {
  return (resource.at("relation").text || (resource.at("input").isSet && "local")) === "local";
}

function signingOf({ signatures, nestedDigests }: Component): Place[] {
  return [...signatures.items, ...nestedDigests.items];
}

function warningsOf(component: Component, version: string, hasSidecar: boolean): string[] {
  const warnings = [];
  // A constructor's version may be a variable, or be left to the `ocm` command.
  if (version === component.version.text && isVersion(version)) {
    const remedy = hasSidecar ? "give a new one with --component-version" : "give it a new one in the output";
    warnings.push(`${component.name} has changed but keeps version ${version}; if that is published, ${remedy}`);
  }
  if (component.signatures.items.length > 0) {
    warnings.push(`the signatures of ${component.name} no longer held and are removed; sign it again`);
  }
  return warnings;
}
