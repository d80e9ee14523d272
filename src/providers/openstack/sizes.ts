/** What is too small in a class whose names all resolve. */
import type { Fault } from "../../kit/index.js";
import type { Flavor, Image } from "./api/nova.js";
import { FALLBACK_TAG, field, type Spec } from "./spec.js";

export interface Sizes {
  spec: Spec;
  flavor: Flavor | undefined;
  fallbacks: Flavor[];
  image: Pick<Image, "minDisk"> | undefined;
}

export function sizeFaults({ spec, flavor, fallbacks, image }: Sizes): Fault[] {
  const needed = image?.minDisk ?? 0;
  const size = spec.rootDiskSize || flavor?.disk;
  const faults: Fault[] = [];
  if (size && size < needed) {
    faults.push({
      path: field("rootDiskSize"),
      message: `the root disk has ${size} GiB, and the image needs ${needed}`,
    });
  }
  for (const fallback of fallbacks) {
    const lacks = [...(flavor ? lacksBeside(flavor, fallback) : []), ...diskLacks(spec, fallback, flavor, needed)];
    const message = `flavor "${fallback.name}" has ${lacks.join(", and ")}`;
    if (lacks.length > 0) faults.push({ path: field("tags", FALLBACK_TAG), message });
  }
  return faults;
}

/** The autoscaler plans with the size of the class's own flavor. */
function lacksBeside(own: Flavor, { vcpus, ram }: Flavor): string[] {
  return [
    vcpus < own.vcpus && `fewer cores than "${own.name}" (${vcpus} against ${own.vcpus})`,
    ram < own.ram && `less memory than "${own.name}" (${ram} against ${own.ram} MiB)`,
  ].filter((lack) => lack !== false);
}

/** Nova takes a flavor without a disk only by a policy of the operator's, which the class's own then shows to be in force. */
function diskLacks(spec: Spec, { disk }: Flavor, own: Flavor | undefined, needed: number): string[] {
  if (spec.rootDiskSize) return [];
  if (disk === 0) return own?.disk ? ["no disk, while the class sets no rootDiskSize"] : [];
  return disk < needed ? [`a disk of ${disk} GiB, while the image needs ${needed}`] : [];
}
