import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const SOURCE = fileURLToPath(new URL("server", import.meta.url));
const BINARY = fileURLToPath(new URL("../../node_modules/.cache/mcm-driver/vsphere-server", import.meta.url));

let built: Promise<string> | undefined;

/** The path of the test server. Go links it again only when its source has changed. */
export function buildServer() {
  const options = { cwd: SOURCE, env: { ...process.env, CGO_ENABLED: "0" } };
  built ??= promisify(execFile)("go", ["build", "-trimpath", "-o", BINARY, "."], options).then(() => BINARY);
  return built;
}
