/** Turns the settings of the `openstack` command into the keys of an OpenStack Secret. */
import { homedir } from "node:os";
import { readBytes } from "../files.js";
import type { SecretContent, SecretValue } from "../manifests/secrets.js";
import { reasonOf, UsageError } from "../usage.js";
import { formatPosition } from "../yaml/located.js";
import type { Setting, Settings } from "./settings.js";

type Keys = Record<string, Setting | undefined>;

const PASSWORD_TYPES = ["password", "v3password"];
const APPLICATION_TYPE = "v3applicationcredential";
const PEM_FILES = { caCert: "cacert", clientCert: "cert", clientKey: "key" };

export async function secretOf(settings: Settings): Promise<SecretContent> {
  const { get } = settings;
  if (!get("auth_url")) throw new UsageError(`${settings.origin}: auth_url is required`);
  const keys: Keys = { authURL: get("auth_url"), ...loginOf(settings), ...scopeOf(settings) };
  const values = new Map<string, SecretValue>();
  const put = (key: string, bytes: Buffer, { position }: Setting): void => {
    values.set(key, { bytes, position: () => position });
  };
  for (const [key, setting] of Object.entries(keys)) if (setting) put(key, Buffer.from(setting.text), setting);

  const unverified = withValue(get("verify"), /^(false|no|off)$/i) ?? withValue(get("insecure"), /^(true|yes|on)$/i);
  if (unverified) put("insecure", Buffer.from("true"), unverified);
  for (const [key, name] of Object.entries(PEM_FILES)) {
    const path = get(name);
    if (path && !(unverified && name === "cacert")) put(key, await readPem(name, path), path);
  }
  return { position: settings.position, values, faults: [] };
}

/** Picks one kind of credentials. A Secret may hold only one, and a shell often has the variables of both. */
function loginOf({ get }: Settings): Keys {
  const type = get("auth_type");
  const kind = type?.text.toLowerCase() ?? (get("application_credential_secret") ? APPLICATION_TYPE : "password");
  if (PASSWORD_TYPES.includes(kind)) return { username: get("username"), password: get("password") };
  if (type && kind !== APPLICATION_TYPE) {
    const supported = `must be password or ${APPLICATION_TYPE}, not ${JSON.stringify(type.text)}`;
    throw new UsageError(`${formatPosition(type.position)}: auth_type: ${supported}`);
  }
  return {
    username: get("username"),
    applicationCredentialID: get("application_credential_id"),
    applicationCredentialName: get("application_credential_name"),
    applicationCredentialSecret: get("application_credential_secret"),
  };
}

function scopeOf({ get }: Settings): Keys {
  /** Takes a domain's name and ID from the same setting, so that they cannot refer to two different domains. */
  const domain = (...stems: string[]): (Setting | undefined)[] =>
    stems.map((stem) => [get(`${stem}_name`), get(`${stem}_id`)]).find((pair) => pair.some(Boolean)) ?? [
      undefined,
      get("default_domain"),
    ];
  // The file that Horizon offers for download names only the user's domain, so that is the last fallback.
  const [domainName, domainID] = domain("project_domain", "domain", "default_domain", "user_domain");
  const [userDomainName, userDomainID] = domain("user_domain", "domain", "default_domain");
  return {
    tenantName: get("project_name") ?? get("tenant_name"),
    tenantID: get("project_id") ?? get("tenant_id"),
    domainName,
    domainID,
    userDomainName,
    userDomainID,
  };
}

function withValue(setting: Setting | undefined, pattern: RegExp): Setting | undefined {
  return setting && pattern.test(setting.text) ? setting : undefined;
}

async function readPem(name: string, { text, position }: Setting): Promise<Buffer> {
  try {
    return await readBytes(text.replace(/^~(?=\/)/, homedir));
  } catch (caught) {
    // The value is not shown, since a key that was pasted in place of its path is secret.
    const reason = reasonOf(caught).replace(text, "it");
    throw new UsageError(`${formatPosition(position)}: ${name}: must be the path of a PEM file; ${reason}`);
  }
}
