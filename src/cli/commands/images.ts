import type { Command } from "commander";
import type { ImagesOptions } from "../images/images.js";
import { collect } from "../options.js";
import { examples } from "../usage.js";

export function addImagesCommand(program: Command): void {
  program
    .command("images")
    .description("Print the imageVectorOverwrite value that makes Gardener run this image as its provider sidecar.")
    .requiredOption("--repository <repository>", "the repository that you pushed the image to, without a tag")
    .requiredOption("--tag <tag>", "the image's tag or digest: TAG, sha256:DIGEST or TAG@sha256:DIGEST")
    .option("--provider <name>", "replace only this provider's sidecar; repeatable (default: all)", collect)
    .option(
      "--component-descriptor <file>",
      "instead, print this Open Component Model (OCM) descriptor or constructor with the sidecar's image replaced; " +
        "- is standard input",
    )
    .option(
      "--component-version <version>",
      "with --component-descriptor, the new version of the component that has the sidecar (default: unchanged)",
    )
    .addHelpText(
      "after",
      examples(
        "images --repository registry.example.com/mcm-driver --tag v0.1.0 --provider openstack",
        "images --repository registry.example.com/mcm-driver --tag v0.1.0 --component-descriptor cd.yaml --component-version v1.55.0-swap.1",
      ),
    )
    .action(async (options: ImagesOptions) => (await import("../images/images.js")).printImages(options));
}
