import type * as kit from "../../kit/index.js";
import { invalidField } from "../../kit/index.js";
import type { Connection } from "./api/connection.js";
import { Machines } from "./api/machines.js";
import { Secrets } from "./api/secrets.js";

export type ClassContext = kit.ClassContext<Connection, object>;
export type MachineContext = kit.MachineContext<Connection, object>;

const NAMESPACE_VARIABLE = "MCM_DRIVER_EXTERNAL_NAMESPACE";
const NAMESPACE = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

/** The Secrets of the namespace that holds the class's requests. */
export function secretsOf({ connection, env, machineClass, signal }: ClassContext): Secrets {
  const separate = env[NAMESPACE_VARIABLE];
  const message = "must be the name of a namespace";
  if (!NAMESPACE.test(machineClass.namespace)) throw invalidField(["machineClass", "namespace"], message);
  if (separate && !NAMESPACE.test(separate)) throw invalidField([NAMESPACE_VARIABLE], message);
  return new Secrets(connection, separate || machineClass.namespace, signal);
}

export function machinesOf({ connection, signal }: ClassContext): Machines {
  return new Machines(connection, signal);
}
