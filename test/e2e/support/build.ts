import { tmpdir } from "node:os";
import { join } from "node:path";
import { run } from "./processes.js";

const UPSTREAM = "github.com/gardener/machine-controller-manager";

export interface Programs {
  bridge: string;
  /** Upstream's manager, at the version that the bridge links. */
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

async function build(folder: string): Promise<Programs> {
  // The Dockerfile's settings, so that both builds share Go's cache.
  const flags = ["-trimpath", "-buildvcs=false", "-ldflags=-s -w"];
  const packages = [".", `${UPSTREAM}/cmd/machine-controller-manager`];
  await run("go", ["build", "-C", "bridge", ...flags, "-o", `${folder}/`, ...packages], { CGO_ENABLED: "0" });
  const source = await run("go", ["list", "-C", "bridge", "-m", "-f", "{{.Dir}}", UPSTREAM]);
  return {
    bridge: join(folder, "bridge"),
    manager: join(folder, "machine-controller-manager"),
    crds: join(source, "kubernetes/crds"),
  };
}
