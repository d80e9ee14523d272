/** Sidecars that a component takes from another, through a reference. */
import { findLabel, IMAGES_LABEL, isComponentOf } from "./component.js";
import type { Edit, Place } from "./place.js";
import type { Entry } from "./resource.js";

export interface Referenced {
  reference: Place;
  entries: Entry[];
  /** The reference says which images the component takes from it. */
  listsImages: boolean;
  /**
   * The edits that remove the reference, or only its entries for the sidecars if it is also used for something else.
   */
  edits: Edit[];
}

export function findReferenced(reference: Place, sidecars: readonly string[]): Referenced[] {
  const home = sidecars.find(
    (sidecar) => reference.at("name").text === sidecar || isComponentOf(sidecar, reference.at("componentName").text),
  );
  const images = findLabel(reference, IMAGES_LABEL)?.at("value", "images").items ?? [];
  if (home && images.length === 0) {
    const entries = [{ sidecar: home, targetVersion: "", labels: [] }];
    return [{ reference, entries, listsImages: false, edits: reference.remove() }];
  }
  const taken = images.filter((image) => sidecars.includes(image.at("name").text));
  if (taken.length === 0) return [];
  const entries = taken.map((image) => ({
    sidecar: image.at("name").text,
    targetVersion: image.at("targetVersion").text,
    labels: image.at("labels").found.items.map(({ value }) => value),
  }));
  const removed = home && taken.length === images.length ? [reference] : taken;
  return [{ reference, entries, listsImages: true, edits: removed.flatMap((place) => place.remove()) }];
}
