/** Proves that the campaign can fail: each case takes one safeguard out of a bundled copy of the source. */
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, it, onTestFinished } from "vitest";

const MAX_RUNS = 1000;

const MUTANTS = [
  {
    without: "the ownership check",
    file: "src/providers/openstack/ownership.ts",
    find: /function carries\(.*\{\n/,
    replace: "$& return true;",
    violation: /another's|(foreign resource|finished machine) was (changed|deleted)/,
  },
  {
    without: "the look-up after a lost answer",
    file: "src/providers/openstack/writes.ts",
    find: /await lookForLateWrite\(clock, signal, look\)/,
    replace: "await create()",
    violation: /left over at the end/,
  },
  {
    without: "the guard on a stale leftover's ID",
    file: "src/providers/openstack/delete.ts",
    find: /if \(leftover\) \{/,
    replace: "if (false) {",
    violation: /finished machine was (changed|deleted)/,
  },
  {
    without: "the redaction of secrets",
    file: "src/driver/message.ts",
    find: /function redact\(.*\{\n/,
    replace: "$& return message;",
    violation: /a secret is in/,
  },
];

it.each(MUTANTS)("catches a driver without $without", async (mutant) => {
  const { runCampaign, openstackBackend } = await loadWith(mutant);
  const { schedules, failure } = await runCampaign(openstackBackend, { runs: MAX_RUNS, seed: 1, shrink: false });
  expect(failure?.journal.violations ?? []).toContainEqual(expect.stringMatching(mutant.violation));
  console.log(`without ${mutant.without}, schedule ${schedules}: ${failure.journal.violations[0]}`);
});

async function loadWith({ file, find, replace }: (typeof MUTANTS)[number]) {
  const path = join(import.meta.dirname, "../..", file);
  const source = await readFile(path, "utf8");
  expect(source, `${file} has changed: adapt the mutant`).toMatch(find);

  const folder = await mkdtemp(join(tmpdir(), "mutant-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const outfile = join(folder, "campaign.cjs");
  const contents = source.replace(find, replace);
  await build({
    stdin: {
      contents: 'export * from "./campaign.js"; export * from "../conformance/openstack-harness.js";',
      resolveDir: import.meta.dirname,
    },
    outfile,
    bundle: true,
    platform: "node",
    plugins: [
      {
        name: "mutate",
        setup: ({ onLoad }) =>
          onLoad({ filter: /\.ts$/ }, (loaded) => (loaded.path === path ? { contents, loader: "ts" } : undefined)),
      },
    ],
  });
  return createRequire(import.meta.url)(outfile);
}
