import { labelOf, readText } from "../files.js";
import { printWarning } from "../output/print.js";
import { chooseProvider, UsageError } from "../usage.js";
import { replaceSidecars } from "./descriptor.js";
import { parseImage } from "./reference.js";
import { formatImageVector, SIDECAR_PROVIDERS, sidecarOf } from "./vector.js";
import { checkComponentVersion } from "./version.js";

export interface ImagesOptions {
  repository: string;
  tag: string;
  provider?: string[];
  componentDescriptor?: string;
  componentVersion?: string;
}

export async function printImages(options: ImagesOptions): Promise<void> {
  const { repository, tag, provider = SIDECAR_PROVIDERS, componentDescriptor: file, componentVersion } = options;
  const image = parseImage(repository, tag);
  const sidecars = [...new Set(provider.map((typed) => sidecarOf(chooseProvider(typed, SIDECAR_PROVIDERS))))];
  if (file === undefined) {
    if (componentVersion !== undefined) throw new UsageError("--component-version needs --component-descriptor");
    process.stdout.write(formatImageVector(sidecars, image));
    return;
  }
  if (componentVersion !== undefined) checkComponentVersion(componentVersion);
  const swap = { image, sidecars, needsAll: options.provider !== undefined, componentVersion };
  const { text, warnings } = replaceSidecars(await readText(file), labelOf(file), swap);
  process.stdout.write(text);
  for (const warning of warnings) printWarning(warning);
}
