/** Replaces the sidecar's image in an OCM component descriptor. */
import type { FieldPath } from "../../kit/faults.js";
import { UsageError } from "../usage.js";
import { formatPosition, type Located } from "../yaml/located.js";
import { parseYaml } from "../yaml/parse.js";
import { applyEdits, type Edit } from "./edit.js";
import { type Image, referenceOf, versionOf } from "./reference.js";

/** In schema v2, and in v3alpha1. */
const ROOTS = ["component", "spec"];
const IMAGE_TYPES = /^oci(Image|Artifact)$/i;
const NAME_LABEL = "imagevector.gardener.cloud/name";
const REPOSITORY_LABEL = "imagevector.gardener.cloud/repository";
const IMAGES_LABEL = "imagevector.gardener.cloud/images";
/** Landscape tooling can be told to prefer this label to the resource's own reference. */
const ORIGINAL_LABEL = "cloud.gardener.cnudie/migration/original_ref";

export interface Replaced {
  text: string;
  /** The descriptor has signatures, which no longer hold. */
  wasSigned: boolean;
}

export function replaceSidecars(text: string, file: string, sidecars: readonly string[], image: Image): Replaced {
  const documents = parseYaml(text, file);
  const edits = documents.flatMap((document) =>
    ROOTS.flatMap((root) =>
      document.at(root, "resources").items.flatMap((resource, index): Edit[] => {
        if (!isSidecar(resource, sidecars)) return [];
        const changes = changesOf(resource, image);
        return changes.map(([path, value]) => ({ document, path: [root, "resources", index, ...path], value }));
      }),
    ),
  );
  if (edits.length === 0) throw new UsageError(`${file}: ${whyAbsent(documents, sidecars)}`);
  return {
    text: applyEdits(text, file, documents, edits),
    wasSigned: edits.some(({ document }) => document.at("signatures").items.length > 0),
  };
}

function isSidecar(resource: Located, sidecars: readonly string[]): boolean {
  const name = labelOf(resource, NAME_LABEL)?.text || resource.at("name").text;
  return IMAGE_TYPES.test(resource.at("type").text) && sidecars.includes(name);
}

/** Each field that says which image the resource is. */
function changesOf(resource: Located, image: Image): [FieldPath, unknown][] {
  const imageReference = referenceOf(image);
  const access = resource.at("access");
  if (!access.value) throw new UsageError(`${formatPosition(resource.position)}: the resource has no "access"`);
  const changes: [FieldPath, unknown][] = [
    access.at("imageReference").text
      ? [["access", "imageReference"], imageReference]
      : [["access"], { type: "ociRegistry", imageReference }],
  ];
  const version = versionOf(image);
  // A local resource must have its component's version.
  if (version && resource.at("version").value && resource.at("relation").text !== "local") {
    changes.push([["version"], version]);
  }
  if (resource.at("digest").value) changes.push([["digest"], null]);
  const labels = new Map([
    [REPOSITORY_LABEL, image.repository],
    [ORIGINAL_LABEL, imageReference],
  ]);
  for (const [index, label] of resource.at("labels").items.entries()) {
    const value = labels.get(label.at("name").text);
    if (value && label.at("value").value) changes.push([["labels", index, "value"], value]);
  }
  return changes;
}

function labelOf(owner: Located, name: string): Located | undefined {
  const label = owner.at("labels").items.find((one) => one.at("name").text === name);
  return label?.at("value");
}

function whyAbsent(documents: readonly Located[], sidecars: readonly string[]): string {
  const roots = documents.flatMap((document) => ROOTS.map((root) => document.at(root)));
  if (!roots.some((root) => root.keys.includes("resources"))) {
    return "is not a component descriptor: it has no component.resources";
  }
  const references = roots.flatMap((root) => [...root.at("componentReferences").items, ...root.at("references").items]);
  const home = references.find((reference) => {
    const images = labelOf(reference, IMAGES_LABEL)?.at("images").items ?? [];
    return [reference, ...images].some((one) => sidecars.includes(one.at("name").text));
  });
  const hint = home ? `; it comes from component ${home.at("componentName").text}, so give that one's descriptor` : "";
  return `has no image resource named ${sidecars.join(" or ")}${hint}`;
}
