/** The provider of examples/provider, on the kit under test. */
import { join } from "node:path";
import { build } from "esbuild";
import { ToyCloud } from "../../examples/provider/cloud/cloud.js";
import { example } from "./examples.js";

export const EXAMPLE_PROVIDER = join(import.meta.dirname, "../../examples/provider");

/** Writes `folder`/dist/provider.mjs as the example's own build does: with its own copies of the kit and of zod. */
export async function bundleExample(folder: string): Promise<string> {
  const outfile = join(folder, "dist/provider.mjs");
  await build({
    entryPoints: [join(EXAMPLE_PROVIDER, "src/provider.ts")],
    alias: { "mcm-driver/kit": join(EXAMPLE_PROVIDER, "../../src/kit/index.ts") },
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
  });
  return outfile;
}

/** A ToyCloud in this process, and the example's class.yaml pointed at it. */
export async function startToyCloud(onEnd: (close: () => void) => void) {
  const cloud = Object.assign(new ToyCloud(Date.now), { buildMs: 100 });
  const { url, close } = await cloud.listen(0);
  onEnd(close);
  return { cloud, url, manifests: example("provider/class.yaml").replace("http://127.0.0.1:8642", url) };
}
