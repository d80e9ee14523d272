import { chmod, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";
import { lazyBuiltins } from "./lazy-builtins.js";
import { trimAxios } from "./trim-axios.js";

/** Bundles the command into `outdir` and returns its entry file. Each provider is a chunk that loads on first use. */
export async function bundle(outdir: string): Promise<string> {
  await rm(outdir, { recursive: true, force: true });
  await build({
    absWorkingDir: join(import.meta.dirname, ".."),
    entryPoints: { "mcm-driver": "src/cli/main.ts" },
    outdir,
    bundle: true,
    splitting: true,
    minify: true,
    // For the stack of an unexpected error.
    sourcemap: "external",
    sourcesContent: false,
    plugins: [lazyBuiltins, trimAxios],
    // grpc-js loads it only for channelz and ORCA, which the driver does not serve.
    external: ["@grpc/proto-loader"],
    format: "esm",
    platform: "node",
    target: "node20",
    // CommonJS dependencies call require() for Node's own modules.
    banner: { js: 'import{createRequire as _require}from"node:module";const require=_require(import.meta.url);' },
  });
  // The folder runs on its own, wherever it is copied.
  await writeFile(join(outdir, "package.json"), '{ "type": "module" }\n');
  const entry = join(outdir, "mcm-driver.js");
  await chmod(entry, 0o755);
  return entry;
}
