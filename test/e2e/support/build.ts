import { tmpdir } from "node:os";
import { join } from "node:path";
import { run } from "./processes.js";

const UPSTREAM = "github.com/gardener/machine-controller-manager";
export const MANAGER_MODULE = "test/e2e/manager";

export interface Programs {
  bridge: string;
  /** Upstream's manager, at the version that Gardener runs. The bridge links a later one. */
  manager: string;
  /** The folder of that version's CustomResourceDefinitions. */
  crds: string;
}

let programs: Promise<Programs> | undefined;

/** Builds the Go programs. Their folder outlives a run, because Go does not link again what is up to date. */
export function buildPrograms(): Promise<Programs> {
  programs ??= build(join(tmpdir(), `mcm-driver-programs-${process.getuid?.()}`));
  return programs;
}

/** Builds the bridge of another checkout, into that checkout. */
export async function buildBridgeOf(checkout: string): Promise<string> {
  await goBuild(join(checkout, "bridge"), ".", join(checkout, "programs"));
  return join(checkout, "programs/bridge");
}

function goBuild(module: string, what: string, folder: string): Promise<string> {
  // The Dockerfile's settings, so that all builds share Go's cache.
  const flags = ["-trimpath", "-buildvcs=false", "-ldflags=-s -w"];
  return run("go", ["build", "-C", module, ...flags, "-o", `${folder}/`, what], { CGO_ENABLED: "0" });
}

async function build(folder: string): Promise<Programs> {
  await Promise.all([goBuild("bridge", ".", folder), goBuild(MANAGER_MODULE, "tool", folder)]);
  const source = await run("go", ["list", "-C", MANAGER_MODULE, "-m", "-f", "{{.Dir}}", UPSTREAM]);
  return {
    bridge: join(folder, "bridge"),
    manager: join(folder, "machine-controller-manager"),
    crds: join(source, "kubernetes/crds"),
  };
}
