import { CreateMachineRequest, type Machine } from "../driver/generated/mcm/driver/v1/driver.js";
import type { TestClass } from "./harness.js";

/** A request for any of the calls that take a class. Give a Machine's name, or its fields. */
export function requestFor(machineClass: TestClass, machine: string | Partial<Machine> = {}): CreateMachineRequest {
  const { name = "pool-a", namespace = "default", provider, providerSpec, zone, secret, annotations } = machineClass;
  return CreateMachineRequest.fromPartial({
    machine: { namespace, ...(typeof machine === "string" ? { name: machine } : machine) },
    machineClass: {
      name,
      namespace,
      provider,
      zone,
      annotations,
      providerSpec: Buffer.from(JSON.stringify(providerSpec)),
    },
    secret: { data: Object.fromEntries(Object.entries(secret).map(([key, value]) => [key, Buffer.from(value)])) },
  });
}
