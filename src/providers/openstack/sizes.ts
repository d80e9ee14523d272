/** Finds root disks and fallback flavors that are too small, once the class's names are resolved. */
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

/** A fallback must be as large as the class's own flavor, because the autoscaler plans with that size. */
function lacksBeside(own: Flavor, { vcpus, ram }: Flavor): string[] {
  return [
    vcpus < own.vcpus && `fewer cores than "${own.name}" (${vcpus} against ${own.vcpus})`,
    ram < own.ram && `less memory than "${own.name}" (${ram} against ${own.ram} MiB)`,
  ].filter((lack) => lack !== false);
}

/**
 * Checks a fallback's disk. Nova accepts a flavor without a disk only if the cloud's policy allows it. If the class's
 * own flavor has no disk either, that policy must be in force.
 */
function diskLacks(spec: Spec, { disk }: Flavor, own: Flavor | undefined, needed: number): string[] {
  if (spec.rootDiskSize) return [];
  if (disk === 0) return own?.disk ? ["no disk, while the class sets no rootDiskSize"] : [];
  return disk < needed ? [`a disk of ${disk} GiB, while the image needs ${needed}`] : [];
}
