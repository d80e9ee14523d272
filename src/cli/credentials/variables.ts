/** What the commands do when a call takes its endpoint or a secret from the process's variables. */
import { DriverError } from "../../kit/errors.js";
import type { VariableUse } from "../../kit/provider.js";
import { printNote } from "../output/print.js";

/** Returns a function that prints each variable in use once, so that one left over in a shell does not go unnoticed. */
export function announcer(): (uses: VariableUse[]) => void {
  const told = new Set<string>();
  return (uses: VariableUse[]): void => {
    for (const { name, gives } of uses) {
      if (!told.has(name)) printNote(`taking the ${gives} from the variable ${name}`);
      told.add(name);
    }
  };
}

/** Rejects a call that would use secrets from the driver's variables. It guards a port that any local user can call. */
export function refuseToLend(uses: VariableUse[]): void {
  const secrets = uses.filter(({ gives }) => gives !== "endpoint").map(({ name }) => name);
  if (secrets.length === 0) return;
  throw new DriverError(
    "Unauthenticated",
    `over TCP without mutual TLS, the driver does not use its own ${secrets.join(" and ")}: ` +
      "send the credentials in the Secret, or serve on a Unix socket or with the --tls flags",
  );
}
