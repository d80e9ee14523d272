/** User data in the forms that upstream hands to a guest, so that the same images boot the same way. */
import { invalidField } from "../../kit/index.js";
import type { Environment } from "../../support/http/proxy.js";
import { parseJson, valueAt } from "../../support/json.js";
import type { ClassContext } from "./context.js";
import type { Spec } from "./spec.js";

const SCRIPT_PATH = "/root/cloud-init-script";
const DHCP_ON_FIRST_CARD = "[Match]\nName=ens192\n\n[Network]\nDHCP=yes\nLinkLocalAddressing=no\nIPv6AcceptRA=no\n";

export interface Boot {
  hostname: string;
  userData: Buffer;
  sshKeys: string[];
  env: Environment;
}

export function bootOf({ secret, env }: ClassContext, { sshKeys = [] }: Spec, hostname: string): Boot {
  return { hostname, userData: secret.userData ?? Buffer.alloc(0), sshKeys: sshKeys.map((key) => key.trim()), env };
}

export function cloudConfig({ userData, sshKeys }: Boot): Buffer {
  const config = userData.subarray(0, 3).toString() === "#!/" ? Buffer.from(configThatRuns(userData)) : userData;
  if (sshKeys.length === 0) return config;
  if (config.includes("ssh_authorized_keys:")) {
    throw invalidField(["providerSpec", "sshKeys"], "cannot be added, since userData has ssh_authorized_keys already");
  }
  const keys = sshKeys.map((key) => `- ${JSON.stringify(key)}\n`).join("");
  return Buffer.concat([config, Buffer.from(`\nssh_authorized_keys:\n${keys}`)]);
}

/** An Ignition config that leaves the user data where the image's own cloud-config runner looks for it. */
export function ignitionConfig({ hostname, userData, sshKeys, env }: Boot, installPath: string): string {
  const file = (path: string, source: string): object => ({
    filesystem: "root",
    path,
    contents: { source },
    mode: 0o644,
  });
  const core = { name: "core", passwordHash: env.VMWARE_MACHINE_PASSWORD_HASH || "*", sshAuthorizedKeys: sshKeys };
  return JSON.stringify({
    ignition: { version: "2.1.0" },
    networkd: { units: [{ name: "00-ens192.network", contents: DHCP_ON_FIRST_CARD }] },
    passwd: { users: [core] },
    storage: {
      directories: [{ filesystem: "root", path: installPath, mode: 0o755 }],
      files: [
        file("/etc/hostname", `data:,${hostname}`),
        file(`${installPath}/user_data`, `data:text/plain;charset=utf-8;base64,${userData.toString("base64")}`),
      ],
    },
  });
}

export function isIgnition(userData: Buffer): boolean {
  return valueAt(parseJson(userData.toString().trim()), "ignition", "version") !== undefined;
}

/** A script cannot carry SSH keys, but a cloud-config that runs it can. */
function configThatRuns(script: Buffer): string {
  const content = script.toString("base64");
  const files = [{ path: SCRIPT_PATH, owner: "root:root", permissions: "0555", encoding: "b64", content }];
  const commands = [SCRIPT_PATH, `rm ${SCRIPT_PATH}`];
  return `#cloud-config\nwrite_files: ${JSON.stringify(files)}\nruncmd: ${JSON.stringify(commands)}\n`;
}
