/** Builds the Dockerfile with no image registry: its base images are made from this machine's own tools. */
import { cp, mkdir, mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { uniqueName } from "./machines.js";
import { run } from "./processes.js";

/** crun, the other runtime, refuses hosts with hybrid cgroups. */
export const RUNTIME = "--runtime=runc";

export interface Image {
  name: string;
  remove(): Promise<void>;
}

export async function buildImage(buildArguments: Record<string, string>): Promise<Image> {
  const name = `localhost/${uniqueName("mcm-driver")}`;
  const [tools, runtime] = [`${name}-tools`, `${name}-runtime`];
  const [mounts] = await Promise.all([makeToolsImage(tools), makeRuntimeImage(runtime)]);
  const all = { GO_IMAGE: tools, NODE_IMAGE: tools, RUNTIME_IMAGE: runtime, ...buildArguments };
  try {
    await run("buildah", [
      ...["build", RUNTIME, "--network=host", "--pull-never", `--tag=${name}`],
      ...mounts.map((mount) => `--volume=${mount}`),
      ...Object.entries(all).map(([key, value]) => `--build-arg=${key}=${value}`),
      ".",
    ]);
  } finally {
    await run("buildah", ["rmi", tools, runtime]);
  }
  return { name, remove: async () => void (await run("buildah", ["rmi", "--force", name])) };
}

/** The arguments of `podman` that run a container as a strict cluster would, but on this machine's network. */
export function podmanRun(...rest: string[]): string[] {
  return [
    ...[RUNTIME, "run", "--rm", "--pull=never", "--network=host", "--http-proxy=false"],
    ...["--read-only", "--read-only-tmpfs=false", "--cap-drop=ALL", "--security-opt=no-new-privileges"],
    // Podman's own limits are above what a CI machine may allow.
    ...["--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"],
    ...rest,
  ];
}

/** An almost empty image. The mounts that it returns give it a shell, Go, Node and the caches of Go and npm. */
async function makeToolsImage(name: string): Promise<string[]> {
  await run("go", ["mod", "download", "-C", "bridge"]);
  const { GOROOT, GOCACHE, GOMODCACHE } = JSON.parse(
    await run("go", ["env", "-json", "GOROOT", "GOCACHE", "GOMODCACHE"]),
  );
  const [cache, registry] = await Promise.all([npmSetting("cache"), npmSetting("registry")]);
  const node = dirname(process.execPath);
  // What npm's cache lacks comes from this machine's registry, which may be a mirror with a private CA.
  const roots = process.env.NODE_EXTRA_CA_CERTS ?? "";
  const env = {
    PATH: `${node}:${GOROOT}/bin:/usr/bin`,
    GOCACHE,
    GOMODCACHE,
    GOPROXY: "off",
    npm_config_cache: cache,
    npm_config_registry: registry,
    npm_config_prefer_offline: "true",
    NODE_EXTRA_CA_CERTS: roots,
  };
  await makeImage(name, env, async (root) => {
    for (const folder of ["bin", "lib", "lib64"]) await symlink(`usr/${folder}`, join(root, folder));
    await mkdir(join(root, "tmp"));
  });
  const readOnly = [...new Set(["/usr", GOROOT, dirname(node), roots])]
    .filter(Boolean)
    .map((path) => `${path}:${path}:ro`);
  return [...readOnly, ...[GOCACHE, GOMODCACHE, cache].map((path) => `${path}:${path}`)];
}

function npmSetting(key: string): Promise<string> {
  return run("npm", ["config", "get", key]);
}

/** As the default one: Node in /nodejs/bin, its libraries, no shell, and an entry point that ours must replace. */
async function makeRuntimeImage(name: string): Promise<void> {
  const libraries = (await run("ldd", [process.execPath])).match(/\/\S+/g) ?? [];
  await makeImage(name, {}, async (root) => {
    for (const file of [process.execPath, ...libraries]) await cp(file, join(root, file), { dereference: true });
    await mkdir(join(root, "nodejs/bin"), { recursive: true });
    await symlink(process.execPath, join(root, "nodejs/bin/node"));
  });
}

async function makeImage(name: string, env: object, fill: (root: string) => Promise<void>): Promise<void> {
  const root = await mkdtemp(join(tmpdir(), "mcm-driver-base-"));
  try {
    await fill(root);
    const container = await run("buildah", ["from", `--name=${uniqueName("base")}`, "scratch"]);
    await run("buildah", ["copy", container, root, "/"]);
    const variables = Object.entries(env).map(([key, value]) => `--env=${key}=${value}`);
    await run("buildah", ["config", ...variables, '--entrypoint=["/nodejs/bin/node"]', container]);
    await run("buildah", ["commit", "--rm", container, name]);
  } finally {
    await rm(root, { recursive: true });
  }
}
