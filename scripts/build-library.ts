/**
 * Builds the package's exports into lib/: for each a bundle and one file of types.
 * With --report it also rewrites docs/api/, the record of those types that CI compares with the commit's.
 */
import { execFileSync } from "node:child_process";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { Extractor, ExtractorConfig, ExtractorLogLevel } from "@microsoft/api-extractor";
import manifest from "../package.json" with { type: "json" };
import { bundleInto, ROOT } from "./bundle.js";
import { trimAxios } from "./trim-axios.js";

const EXPORTS = ["kit", "conformance"];
const OUTDIR = join(ROOT, "lib");
const SCRATCH = join(OUTDIR, "declarations");

await bundleInto(OUTDIR, {
  entryPoints: Object.fromEntries(EXPORTS.map((name) => [name, `src/${name}/index.ts`])),
  external: Object.keys(manifest.peerDependencies),
  plugins: [trimAxios],
});
execFileSync("npx", ["tsc", "-p", "tsconfig.library.json", "--outDir", SCRATCH], { cwd: ROOT, stdio: "inherit" });
await mkdir(join(ROOT, "docs/api"), { recursive: true });
for (const name of EXPORTS) extractTypes(name);
await rm(SCRATCH, { recursive: true });

function extractTypes(name: string): void {
  const silent = { logLevel: ExtractorLogLevel.None };
  const config = ExtractorConfig.prepare({
    packageJsonFullPath: join(ROOT, "package.json"),
    configObjectFullPath: undefined,
    configObject: {
      projectFolder: ROOT,
      mainEntryPointFilePath: join(SCRATCH, name, "index.d.ts"),
      newlineKind: "lf",
      compiler: { overrideTsconfig: { compilerOptions: { module: "NodeNext", types: ["node"], skipLibCheck: true } } },
      dtsRollup: { enabled: true, untrimmedFilePath: join(OUTDIR, `${name}.d.ts`) },
      apiReport: {
        enabled: process.argv.includes("--report"),
        reportFileName: name,
        reportFolder: join(ROOT, "docs/api"),
        reportTempFolder: SCRATCH,
        // A type that an export only refers to binds users just the same.
        includeForgottenExports: true,
      },
      messages: { extractorMessageReporting: { default: silent }, tsdocMessageReporting: { default: silent } },
    },
  });
  if (!Extractor.invoke(config, { localBuild: true }).succeeded) throw new Error(`the types of ${name} have errors`);
}
