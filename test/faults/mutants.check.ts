/** Proves that the campaign and the stories can fail: each case takes one safeguard out of a bundled copy of the source. */
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, it, onTestFinished } from "vitest";

const MAX_RUNS = 1000;

/** Each edit is a file, what to find in it, and what to put there. */
const MUTANTS: { without: string; provider?: string; edits: [string, RegExp, string][]; violation: RegExp }[] = [
  {
    without: "the ownership check",
    edits: [["src/providers/openstack/ownership.ts", /function carries\(.*\{\n/, "$& return true;"]],
    violation: /another's|(foreign resource|finished machine) was (changed|deleted)/,
  },
  {
    without: "the look-up after a lost answer",
    edits: [["src/kit/write-once.ts", /await lookForLateWrite\(clock, signal, look\)/, "await send()"]],
    violation: /left over at the end|has two volumes/,
  },
  {
    without: "the look-up of a kept volume",
    edits: [["src/providers/openstack/root-volume.ts", /of found\.toReversed\(\)/, "of []"]],
    violation: /has two volumes/,
  },
  {
    without: "the guard on a stale leftover's ID",
    edits: [["src/providers/openstack/delete.ts", /if \(targetOf\(context\).leftover\) return/, "if (false) return"]],
    violation: /finished machine was (changed|deleted)|a disk that a guest ran on/,
  },
  {
    without: "the redaction of secrets",
    edits: [["src/driver/redact.ts", /function redact\(.*\{\n/, "$& return message;"]],
    violation: /a secret is in/,
  },
  {
    without: "the project check",
    edits: [
      [
        "src/providers/openstack/api/neutron.ts",
        /tenant_id, fields(.*\n.*\n.*)port.tenant_id === tenant_id/,
        "fields$1true",
      ],
      ["src/providers/openstack/known-servers.ts", /server\?.tenant_id === project.id/, "server !== undefined"],
      ["src/providers/openstack/servers.ts", /server.tenant_id === project.id/, "true"],
    ],
    violation: /another's|finished machine was (changed|deleted)/,
  },
  {
    without: "the proof before a sweep",
    edits: [["src/providers/openstack/proof.ts", /function mayRemove\(.*\{\n/, "$& return true;"]],
    violation: /a disk that a guest ran on/,
  },
  {
    without: "the guards on a stale release",
    provider: "proxmox",
    edits: [
      ["src/driver/hold.ts", /exempt: true, kept: \[\],/, "exempt: true,"],
      ["src/driver/hold.ts", /early \}, kept: \[\] \}/, "early } }"],
      ["src/driver/hold.ts", /exempt: false, kept: \[\], staleAt: now,/, "exempt: false,"],
      ["src/driver/hold.ts", /hold && (facts\.cloud)/, "$1"],
      [
        "src/providers/proxmox/delete.ts",
        /!\(await hasNeverRun\(context, vm\)\)/,
        "(await context.connection.isRunning(vm, context.signal))",
      ],
    ],
    violation: /finished machine was deleted/,
  },
  {
    without: "the ties of an address to its VMID and its tag",
    provider: "proxmox-equipped",
    edits: [
      ["src/providers/proxmox/addresses.ts", /BigInt\(vmid - vmidRange\.start\)/, "BigInt(vmid % 4)"],
      ["src/providers/proxmox/addresses.ts", /tag\.startsWith\(ADDRESS_PREFIX\)/, "false"],
    ],
    violation: /two running servers have the address/,
  },
  {
    without: "the labels that tell clusters apart",
    provider: "stackit",
    edits: [["src/providers/stackit/ownership.ts", /function whyForeign\(.*\{\n/, "$& return undefined;"]],
    violation: /another's|(foreign resource|finished machine) was (changed|deleted)/,
  },
];

it.each(MUTANTS)("catches a driver without $without", async (mutant) => {
  const { runCampaign, backends } = await loadWith(mutant.edits);
  const { schedules, failure } = await runCampaign(backends[mutant.provider ?? "openstack"], {
    runs: MAX_RUNS,
    seed: 1,
    shrink: false,
  });
  expect(failure?.journal.violations ?? []).toContainEqual(expect.stringMatching(mutant.violation));
  console.log(`without ${mutant.without}, schedule ${schedules}: ${failure.journal.violations[0]}`);
});

it("catches a driver that releases everything", async () => {
  const { hungryNeighbour } = await loadWith([
    [
      "src/driver/hold.ts",
      /fewestThatCover\(offersOf\(others\), wanted\)/,
      "wanted.length > 0 ? offersOf(others) : []",
    ],
  ]);
  expect(await hungryNeighbour()).toMatchObject({ volumesTaken: 3, portsTaken: 3 });
});

it("catches a driver that makes a wave after a restart", async () => {
  const { fixedPool } = await loadWith([
    ["src/driver/hold.ts", /applicant\.told && ofClass\.succeededAt === undefined/, "false"],
  ]);
  const { mostAttemptsInPeriod } = await fixedPool({ machines: 10, periodMs: 1_800_000, restart: true });
  expect(mostAttemptsInPeriod).toBeGreaterThan(8);
});

it("catches a driver that shares a list across its own writes", async () => {
  const { writesBetweenLists } = await loadWith([["src/kit/shared-lists.ts", /this\.#readings\.clear\(\);/g, ""]]);
  expect(await writesBetweenLists()).toMatchObject({ created: [] });
});

async function loadWith(edits: (typeof MUTANTS)[number]["edits"]) {
  const mutated = new Map<string, string>();
  for (const [file, find, replace] of edits) {
    const path = join(import.meta.dirname, "../..", file);
    const source = mutated.get(path) ?? (await readFile(path, "utf8"));
    expect(source, `${file} has changed: adapt the mutant`).toMatch(find);
    mutated.set(path, source.replace(find, replace));
  }

  const folder = await mkdtemp(join(tmpdir(), "mutant-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const outfile = join(folder, "campaign.cjs");
  await build({
    stdin: {
      contents: 'export * from "./campaign.js"; export * from "./backends.js"; export * from "./stories.js";',
      resolveDir: import.meta.dirname,
    },
    outfile,
    bundle: true,
    platform: "node",
    plugins: [
      {
        name: "mutate",
        setup: ({ onLoad }) =>
          onLoad({ filter: /\.ts$/ }, ({ path }) =>
            mutated.has(path) ? { contents: mutated.get(path), loader: "ts" } : undefined,
          ),
      },
    ],
  });
  return createRequire(import.meta.url)(outfile);
}
