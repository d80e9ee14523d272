import manifest from "../../package.json" with { type: "json" };
import { formatImageVector, SIDECAR_PROVIDERS, sidecarOf } from "../../src/cli/images/vector.js";
import { providers } from "../../src/cli/registry.js";
import { commandsPage } from "./commands.js";
import { GENERATED, page, table } from "./markdown.js";
import { metricsPage } from "./metrics.js";
import { providerPage } from "./provider.js";

export const REFERENCE_FOLDER = "docs/reference";

/** The text of each generated file, by its path from the project's root. */
export async function generatedFiles(): Promise<Map<string, string>> {
  const pages = [
    { file: "commands.md", holds: "every command and flag", text: commandsPage() },
    { file: "metrics.md", holds: "every series and its labels", text: metricsPage() },
  ];
  for (const entry of providers) {
    const holds = `${entry.name}: providerSpec fields, Secret keys and class tags`;
    pages.push({ file: `${entry.name.toLowerCase()}.md`, holds, text: await providerPage(entry) });
  }
  const index = pages.map(({ file, holds }) => [`[${file}](${file})`, holds]);
  return new Map([
    [`${REFERENCE_FOLDER}/README.md`, page("Reference", table(["Page", "Holds"], index))],
    ...pages.map(({ file, text }) => [`${REFERENCE_FOLDER}/${file}`, text] as const),
    ["images.yaml", imageVector()],
  ]);
}

function imageVector(): string {
  const image = { repository: "registry.example.com/mcm-driver", tag: `v${manifest.version}` };
  return [
    `# ${GENERATED}`,
    "# The sidecars that this image replaces, as a Gardener image vector. The repository is a placeholder:",
    "# `mcm-driver images --repository R --tag T` prints the same with your own.",
    formatImageVector(SIDECAR_PROVIDERS.map(sidecarOf), image),
  ].join("\n");
}
