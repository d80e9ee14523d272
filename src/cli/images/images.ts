import { labelOf, readText } from "../files.js";
import { printWarning } from "../output/print.js";
import { chooseProvider } from "../usage.js";
import { replaceSidecars } from "./descriptor.js";
import { parseImage } from "./reference.js";
import { formatImageVector, SIDECAR_PROVIDERS, sidecarOf } from "./vector.js";

export interface ImagesOptions {
  repository: string;
  tag: string;
  provider?: string[];
  componentDescriptor?: string;
}

export async function printImages(options: ImagesOptions): Promise<void> {
  const { repository, tag, provider = SIDECAR_PROVIDERS, componentDescriptor: file } = options;
  const image = parseImage(repository, tag);
  const sidecars = [...new Set(provider.map((typed) => sidecarOf(chooseProvider(typed, SIDECAR_PROVIDERS))))];
  if (file === undefined) {
    process.stdout.write(formatImageVector(sidecars, image));
    return;
  }
  const { text, wasSigned } = replaceSidecars(await readText(file), labelOf(file), sidecars, image);
  process.stdout.write(text);
  if (wasSigned) printWarning("the descriptor's signatures no longer hold; sign it again");
}
