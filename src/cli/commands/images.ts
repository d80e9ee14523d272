import type { Command } from "commander";
import type { ImagesOptions } from "../images/images.js";
import { collect } from "../options.js";
import { examples } from "../usage.js";

export function addImagesCommand(program: Command): void {
  program
    .command("images")
    .description("Print the imageVectorOverwrite value that makes Gardener run this image as its provider sidecar.")
    .requiredOption("--repository <repository>", "where you pushed the image, without a tag")
    .requiredOption("--tag <tag>", "TAG, sha256:DIGEST or TAG@sha256:DIGEST")
    .option("--provider <name>", "replace only this provider's sidecar; repeatable (default: all)", collect)
    .option(
      "--component-descriptor <file>",
      "print this OCM component descriptor or constructor instead, with the sidecar's image replaced; - is standard input",
    )
    .option("--component-version <version>", "the new version of the component that has the sidecar (default: keep)")
    .addHelpText(
      "after",
      examples(
        "images --repository registry.example.com/mcm-driver --tag v0.1.0 --provider openstack",
        "images --repository registry.example.com/mcm-driver --tag v0.1.0 --component-descriptor cd.yaml --component-version v1.55.0-swap.1",
      ),
    )
    .action(async (options: ImagesOptions) => (await import("../images/images.js")).printImages(options));
}
