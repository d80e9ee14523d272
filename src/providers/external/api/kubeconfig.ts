import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { KubeConfig } from "@kubernetes/client-node";
import { parse } from "yaml";
import { type Access, invalidField } from "../../../kit/index.js";
import type { Environment } from "../../../support/http/proxy.js";

export const KUBECONFIG_VARIABLE = "MCM_DRIVER_CONTROL_KUBECONFIG";

/**
 * Loads the kubeconfig. There is no default, so that the driver never deletes Secrets in whichever cluster kubectl
 * happens to point at.
 */
export function loadControlKubeconfig(env: Environment): { config: KubeConfig; server: string } {
  const source = env[KUBECONFIG_VARIABLE];
  if (!source) refuse("must be the path of the control cluster's kubeconfig, or inClusterConfig");
  const config = new KubeConfig();
  try {
    if (source === "inClusterConfig") config.loadFromCluster();
    else loadFile(config, source);
  } catch (caught) {
    // Do not pass on the parser's message, because it quotes the file, including credentials.
    refuse(`${source} could not be read as a kubeconfig (${(caught as { code?: string }).code ?? "wrong format"})`);
  }
  const cluster = config.getCurrentCluster();
  if (!cluster) refuse(`${source} has no current context with a cluster`);
  if (cluster.proxyUrl || cluster.tlsServerName) refuse("proxy-url and tls-server-name are not supported");
  return { config, server: cluster.server.replace(/\/$/, "") };
}

export function accessOf(env: Environment): Access {
  const { config, server } = loadControlKubeconfig(env);
  const from = [KUBECONFIG_VARIABLE];
  return {
    endpoint: { value: server.replace(/\/\/.*@/, "//"), from },
    login: { value: `user ${config.getCurrentUser()?.name ?? "none"} of ${env[KUBECONFIG_VARIABLE]}`, from },
  };
}

/**
 * The client ignores `tokenFile`, which Gardener's kubeconfigs use. This converts it to an auth provider, which also
 * picks up changes to the token file.
 */
function loadFile(config: KubeConfig, file: string): void {
  config.loadFromFile(file);
  const { users = [] } = parse(readFileSync(file, "utf8"), { logLevel: "error" });
  config.users = config.users.map((user, index) => {
    const tokenFile: string | undefined = users[index].user?.tokenFile;
    if (!tokenFile) return user;
    const authProvider = { name: "tokenFile", config: { tokenFile: resolve(dirname(file), tokenFile) } };
    return { name: user.name, impersonateUser: user.impersonateUser, authProvider };
  });
}

function refuse(message: string): never {
  throw invalidField([KUBECONFIG_VARIABLE], message);
}
