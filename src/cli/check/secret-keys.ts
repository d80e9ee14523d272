/** Finds the keys of a class's Secrets that nothing reads. */
import type { Fault } from "../../kit/faults.js";
import type { ProviderModule } from "../../kit/module.js";
import { didYouMean } from "../../support/nearest.js";
import type { LoadedClass } from "../manifests/load.js";
import { jsonSchemaOf } from "../schema.js";
import type { Located } from "../yaml/located.js";

/** Those that one of `faults` already names are left out. */
export function unreadKeys(module: ProviderModule, loaded: LoadedClass, faults: readonly Fault[]): Fault[] {
  const known = ["userData", ...Object.keys(jsonSchemaOf(module.secretSchema).properties ?? {})];
  const { data } = loaded.request.secret;
  const absent = known.filter((key) => !Object.hasOwn(data, key));
  const named = new Set(faults.map(({ path: [root, key] }) => root === "secret" && key));
  const shared = new Set(
    loaded.secrets.filter(isShared).flatMap((secret) => [...secret.at("data").keys, ...secret.at("stringData").keys]),
  );
  const unknown = Object.keys(data).filter((key) => !known.includes(key) && !named.has(key));
  return unknown.flatMap((key) => {
    const hint = didYouMean(key, absent);
    if (!hint && shared.has(key)) return [];
    return { path: ["secret", key], message: `is ignored${hint || ": neither the driver nor MCM reads this key"}` };
  });
}

/** Gardener gives one Secret to all that call a shoot's cloud, so it has keys for others, such as NSX-T's login. */
function isShared(secret: Located): boolean {
  return secret.at("metadata", "labels", "gardener.cloud/purpose").text === "cloudprovider";
}
