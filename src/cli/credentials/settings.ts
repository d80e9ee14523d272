/** Finds OpenStack credentials where the `openstack` command would: in clouds.yaml, or in `OS_*` variables. */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Environment } from "../../support/http/proxy.js";
import { isRecord } from "../../support/json.js";
import { didYouMean } from "../../support/nearest.js";
import { abridge } from "../manifests/objects.js";
import { UsageError } from "../usage.js";
import { formatPosition, type Located, type Position } from "../yaml/located.js";
import { readYaml } from "../yaml/parse.js";

export interface Setting {
  text: string;
  position: Position;
}

export interface Settings {
  /** Where the settings come from, for messages, such as `cloud "dev" of clouds.yaml`. */
  origin: string;
  position: Position;
  /** Returns a setting by its key in clouds.yaml, such as `auth_url`. An empty value counts as absent. */
  get(key: string): Setting | undefined;
}

export function settingsOfVariables(env: Environment): Settings {
  return {
    origin: "the OS_* variables",
    position: { file: "OS_*" },
    get(key: string): Setting | undefined {
      const variable = `OS_${key.toUpperCase()}`;
      const text = env[variable];
      return text ? { text, position: { file: variable } } : undefined;
    },
  };
}

/** Reads a cloud's entry. The values for `region` take precedence, then secure.yaml, clouds.yaml and the profile. */
export async function settingsOfCloud(name: string, region: string, env: Environment): Promise<Settings> {
  const files = [
    await readFirst("secure", env, env.OS_CLIENT_SECURE_FILE),
    await readFirst("clouds", env, env.OS_CLIENT_CONFIG_FILE),
  ].filter((file) => file !== undefined);
  const entries = files.map((file) => file.at("clouds", name)).filter(({ value }) => isRecord(value));
  const position = entries.at(-1)?.position;
  if (!position) throw new UsageError(whyAbsent(name, files, env));

  const general = [...entries, ...(await profileOf(entries, env))];
  const regional = general
    .flatMap((entry) => entry.at("regions").items)
    .filter((one) => one.at("name").text === region);
  const layers = [...regional.map((one) => one.at("values")), ...general];
  return {
    origin: `cloud ${JSON.stringify(name)} of ${position.file}`,
    position,
    get(key: string): Setting | undefined {
      const spellings = [key, key.replaceAll("_", "-")];
      const places = layers.flatMap((layer) => spellings.flatMap((one) => [layer.at("auth", one), layer.at(one)]));
      const found = places.find(({ value }) => value !== undefined && value !== null && value !== "");
      if (!found) return undefined;
      if (found.typed !== undefined) return { text: found.typed, position: found.position };
      throw new UsageError(`${formatPosition(found.position)}: ${key}: must be a string: put the value in quotes`);
    },
  };
}

async function profileOf(entries: Located[], env: Environment): Promise<Located[]> {
  const name = entries.map((entry) => entry.at("profile").text).find(Boolean);
  if (!name) return [];
  const profile = (await readFirst("clouds-public", env))?.at("public-clouds", name);
  return profile ? [profile] : [];
}

/**
 * Reads the file `named`, or else the first one found. A named file must exist, since another could name another cloud.
 */
async function readFirst(stem: string, env: Environment, named?: string): Promise<Located | undefined> {
  const candidates = foldersOf(env).flatMap((folder) =>
    ["yaml", "yml", "json"].map((end) => join(folder, `${stem}.${end}`)),
  );
  const file = named || candidates.find((candidate) => existsSync(candidate));
  if (file === undefined) return undefined;
  const [document, second] = await readYaml(file);
  if (second) throw new UsageError(`${formatPosition(second.position)}: the file must hold one YAML document`);
  return document;
}

function foldersOf(env: Environment): string[] {
  const roots = [env.XDG_CONFIG_HOME, join(env.HOME || homedir(), ".config"), "/etc"];
  return [".", ...new Set(roots.flatMap((root) => (root ? join(root, "openstack") : [])))];
}

function whyAbsent(name: string, files: Located[], env: Environment): string {
  const cloud = `cloud ${JSON.stringify(name)}`;
  if (files.length === 0) return `${cloud}: found no clouds.yaml with any content in ${foldersOf(env).join(", ")}`;
  const names = files.flatMap((file) => file.at("clouds").keys);
  const hint = didYouMean(name, names) || (names.length > 0 ? `, only ${abridge(names)}` : "");
  return `${files.map((file) => file.position.file).join(", ")}: found no ${cloud} under "clouds"${hint}`;
}
