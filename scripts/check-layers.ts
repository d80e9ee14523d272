/** Fails when a module imports across the layers that docs/architecture.md describes. */
import { cruise, type IForbiddenRuleType } from "dependency-cruiser";

function layer(name: string, from: string, ...allowed: string[]): IForbiddenRuleType {
  return { name, severity: "error", from: { path: from }, to: { path: "^src/", pathNot: allowed } };
}

const forbidden: IForbiddenRuleType[] = [
  layer("support-stands-alone", "^src/support/", "^src/support/"),
  layer("kit-knows-no-driver", "^src/kit/", "^src/(kit|support)/"),
  layer("driver-knows-no-cloud", "^src/driver/", "^src/(driver|kit|support)/"),
  // So a user's provider can do all that ours do: the rest of what they import are plain helpers.
  layer(
    "provider-sees-only-the-published-kit",
    "^src/providers/([^/]+)/(?!entry\\.ts)",
    "^src/providers/($1|shared)/",
    "^src/(kit/index\\.ts|support/)",
  ),
  layer(
    "entry-stays-light",
    "^src/providers/([^/]+)/entry\\.ts",
    "^src/providers/($1|shared)/",
    "^src/kit/(entry|module)\\.ts",
  ),
  layer(
    "conformance-knows-no-cloud",
    "^src/conformance/",
    "^src/(conformance|driver|kit|support)/",
    "^src/cli/(audit|manifests)/",
  ),
  layer("simulator-knows-no-provider", "^src/simulators/([^/]+)/", "^src/simulators/($1|shared)/", "^src/support/"),
  { name: "source-imports-no-test", severity: "error", from: { path: "^src/" }, to: { path: "^(test|bench)/" } },
  { name: "no-cycle", severity: "error", from: {}, to: { circular: true } },
];

const { output } = await cruise(["src"], {
  validate: true,
  ruleSet: { forbidden },
  tsPreCompilationDeps: true,
  doNotFollow: "node_modules",
  exclude: "\\.test\\.ts$",
});
if (typeof output === "string") throw new Error(output);

const { violations } = output.summary;
const edges = output.modules.flatMap((module) => module.dependencies).filter((to) => to.resolved.startsWith("src/"));
for (const { rule, from, to } of violations) console.error(`${rule.name}: ${from} imports ${to}`);
console.log(`layers: ${edges.length} imports, ${violations.length} violations`);
// With a TypeScript version that it does not know, dependency-cruiser reads nothing and reports no violation.
if (violations.length > 0 || edges.length === 0) process.exitCode = 1;
