/** Decides when clouds.yaml or the `OS_*` variables are used instead of an OpenStack class's Secret. */
import type { Environment } from "../../support/http/proxy.js";
import { nameOf } from "../manifests/objects.js";
import type { SecretContent } from "../manifests/secrets.js";
import { printNote } from "../output/print.js";
import { UsageError } from "../usage.js";
import type { Located } from "../yaml/located.js";
import { secretOf } from "./secret.js";
import { type Settings, settingsOfCloud, settingsOfVariables } from "./settings.js";
import { announcer } from "./variables.js";

/**
 * `--os-cloud` always replaces the Secret's credentials. The variables are used only if the class's Secrets hold
 * nothing but user data, so that a variable left over in a shell cannot send a delete to another cloud.
 */
export async function standInCredentials(
  machineClass: Located,
  secrets: readonly SecretContent[],
  osCloud: string | undefined,
  env: Environment,
): Promise<SecretContent | undefined> {
  const isOpenStack = machineClass.at("provider").text === "OpenStack";
  if (osCloud !== undefined) {
    if (!isOpenStack) throw new UsageError(`--os-cloud: class ${nameOf(machineClass)} is not an OpenStack class`);
    return secretOf(await cloudOf(osCloud, machineClass, env));
  }
  const hasOwn = secrets.some(
    ({ values, faults }) => faults.length > 0 || [...values.keys()].some((key) => key !== "userData"),
  );
  if (!isOpenStack || hasOwn || !(env.OS_CLOUD || env.OS_AUTH_URL)) return undefined;
  const settings = env.OS_CLOUD ? await cloudOf(env.OS_CLOUD, machineClass, env) : settingsOfVariables(env);
  printNote(
    `${nameOf(machineClass)}: the files hold no credentials; using ${settings.origin}${env.OS_CLOUD ? ", which OS_CLOUD names" : ""}`,
  );
  return secretOf(settings);
}

/** Horizon's clouds.yaml has no password, and the `openstack` command then takes OS_PASSWORD. */
async function cloudOf(name: string, machineClass: Located, env: Environment): Promise<Settings> {
  const cloud = await settingsOfCloud(name, machineClass.at("providerSpec", "spec", "region").text, env);
  const files = ["OS_CLIENT_CONFIG_FILE", "OS_CLIENT_SECURE_FILE"].filter((variable) => env[variable]);
  const borrows = env.OS_PASSWORD && !cloud.get("password") && !cloud.get("application_credential_secret");
  announcer()([...files, ...(borrows ? ["OS_PASSWORD"] : [])].map((variable) => ({ name: variable, gives: "login" })));
  return {
    ...cloud,
    get: (key) => cloud.get(key) ?? (key === "password" ? settingsOfVariables(env).get(key) : undefined),
  };
}
