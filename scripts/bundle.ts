import { chmod, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type BuildOptions, build } from "esbuild";
import { lazyBuiltins } from "./lazy-builtins.js";
import { noticesOf } from "./notices.js";
import { trimAxios } from "./trim-axios.js";

export const ROOT: string = join(import.meta.dirname, "..");

/** Bundles the command into `outdir` and returns its entry file. Each provider is a chunk that loads on first use. */
export async function bundle(outdir: string): Promise<string> {
  await bundleInto(outdir, {
    entryPoints: { "mcm-driver": "src/cli/main.ts" },
    splitting: true,
    minify: true,
    // For the stack of an unexpected error.
    sourcemap: "external",
    sourcesContent: false,
    plugins: [lazyBuiltins, trimAxios],
  });
  // The folder runs on its own, wherever it is copied.
  await writeFile(join(outdir, "package.json"), '{ "type": "module" }\n');
  const entry = join(outdir, "mcm-driver.js");
  await chmod(entry, 0o755);
  return entry;
}

/** Replaces `outdir` with ES modules that hold their dependencies, and with those dependencies' licences. */
export async function bundleInto(outdir: string, options: BuildOptions): Promise<void> {
  await rm(outdir, { recursive: true, force: true });
  const { metafile } = await build({
    ...options,
    absWorkingDir: ROOT,
    outdir,
    bundle: true,
    metafile: true,
    // grpc-js loads it only for channelz and ORCA, which the driver does not serve.
    external: ["@grpc/proto-loader", ...(options.external ?? [])],
    format: "esm",
    platform: "node",
    target: "node20",
    // CommonJS dependencies call require() for Node's own modules.
    banner: { js: 'import{createRequire as _require}from"node:module";const require=_require(import.meta.url);' },
  });
  await writeFile(join(outdir, "THIRD-PARTY-LICENSES.txt"), await noticesOf(metafile, ROOT));
}
