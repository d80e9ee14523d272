import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { KubeConfig } from "@kubernetes/client-node";
import { parse } from "yaml";
import { type Access, invalidField } from "../../../kit/index.js";
import type { Environment } from "../../../support/http/proxy.js";

export const KUBECONFIG_VARIABLE = "MCM_DRIVER_CONTROL_KUBECONFIG";

/** There is no default: whichever cluster kubectl points at today is no place to delete requests in. */
export function loadControlKubeconfig(env: Environment): { config: KubeConfig; server: string } {
  const source = env[KUBECONFIG_VARIABLE];
  if (!source) refuse("must be the path of the control cluster's kubeconfig, or inClusterConfig");
  const config = new KubeConfig();
  try {
    if (source === "inClusterConfig") config.loadFromCluster();
    else loadFile(config, source);
  } catch (caught) {
    // A parser's message quotes the file, credentials included.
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

/** The client overlooks Go's `tokenFile`, which Gardener's kubeconfigs use. In this form it follows the file's changes. */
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
