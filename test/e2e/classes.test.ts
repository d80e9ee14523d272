/** The classes that we hand out, and what `check` says of a nodeTemplate, held against MCM's real CRD. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { simulators } from "../../src/cli/registry.js";
import { folderWith, objects, run, start } from "../cli/command.js";
import { CLASS_EXAMPLES, example } from "../support/examples.js";
import { kubectl } from "./support/cluster.js";
import { waitFor } from "./support/processes.js";

/** The API server validates the objects, and stores none. */
function apply(manifests: string): Promise<string> {
  const items = parseAllDocuments(manifests, { version: "1.1" })
    .map((document) => document.toJS())
    .filter(({ kind }) => ["Secret", "MachineClass"].includes(kind))
    .map((object) => ({ ...object, metadata: { ...object.metadata, namespace: "default" } }));
  const folder = folderWith({ "list.json": JSON.stringify({ apiVersion: "v1", kind: "List", items }) });
  return applyFile(join(folder, "list.json"));
}

function applyFile(file: string): Promise<string> {
  return kubectl("default", "apply", "--dry-run=server", "--validate=strict", "-f", file);
}

const ACCEPTED = /^machineclass\.\S+ created/m;

it.each(Object.keys(simulators))("the CRD accepts the file of simulate %s", async (provider) => {
  const cwd = folderWith();
  const { output } = start(`simulate ${provider} --write class.yaml`, { cwd });
  await waitFor("the simulator's class", async () => output.stderr.includes("Simulating"));
  const file = join(cwd, "class.yaml");
  expect(readFileSync(file, "utf8")).toContain("nodeTemplate:");
  expect(await applyFile(file)).toMatch(ACCEPTED);
});

it.each(CLASS_EXAMPLES)("the CRD accepts %s", async (file) => {
  expect(await apply(example(file))).toMatch(ACCEPTED);
});

const NAMES = "instanceType: s, region: r, zone: z";
const QUANTITIES = [
  "4",
  '"4"',
  "0.5",
  '"0.5"',
  "500m",
  "+.5k",
  "1.Gi",
  '"1e3"',
  "4GB",
  "4gi",
  "4K",
  "4 Gi",
  '""',
  "yes",
];

it.each([
  "null",
  "small",
  "{}",
  "{zone: z}",
  `{${NAMES}}`,
  `{${NAMES}, capacity: null}`,
  `{${NAMES}, capacity: {}}`,
  `{${NAMES}, capacity: []}`,
  `{${NAMES}, capacity: {cpu: null}}`,
  `{${NAMES}, capacity: {}, unknown: 1}`,
  `{${NAMES}, capacity: {}, architecture: 64}`,
  `{${NAMES}, capacity: {}, architecture: null}`,
  `{${NAMES}, capacity: {}, virtualCapacity: {a/b: many}}`,
  "{capacity: {}, region: r, zone: z}",
  "{capacity: {}, instanceType: s, zone: z}",
  "{capacity: {}, instanceType: s, region: r}",
  "{capacity: {}, instanceType: s, region: r, zone: 1}",
  '{capacity: {}, instanceType: "", region: r, zone: z}',
  ...QUANTITIES.map((quantity) => `{${NAMES}, capacity: {memory: ${quantity}}}`),
])("check and the CRD agree on the nodeTemplate %s", async (nodeTemplate) => {
  const input = example("external/class.yaml").replace(/^provider:/m, `nodeTemplate: ${nodeTemplate}\n$&`);
  const { stdout } = await run("check -f - --offline -o json", { input });
  const isForetold = objects(stdout).some(({ message }) => message.includes("CRD refuses"));
  const answer = await apply(input).catch((error) => error.message);
  expect(answer).toMatch(isForetold ? /is invalid: .*nodeTemplate/s : ACCEPTED);
});
