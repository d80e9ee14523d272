/** Tries the class's flavor and then each fallback flavor, all with the same port and volume. */
import { DriverError } from "../../kit/index.js";
import type { Flavor, Server } from "./api/nova.js";
import type { CreateContext } from "./kept.js";
import { launch } from "./launch.js";
import type { Plan } from "./plan.js";
import { keepRootVolume } from "./root-volume.js";
import type { Prepared } from "./server-request.js";

/** Only a lack of hosts leads to the next flavor. A fallback is never smaller, so it would hit the same quota. */
export async function launchOnAnyFlavor(context: CreateContext, plan: Plan, prepared: Prepared): Promise<Server> {
  const { port, volume } = prepared;
  const flavors = [plan.flavor, ...plan.fallbacks];
  let failure: DriverError | undefined;
  for (const [index, flavor] of flavors.entries()) {
    try {
      return await launch(context, plan, prepared, flavor);
    } catch (caught) {
      failure = after(flavors.slice(0, index), flavor, DriverError.from(caught));
    }
    const isVolumeReady = !volume || (await keepRootVolume(context, volume, failure));
    const isPortReady = !port || context.kept.has(port);
    if (!lacksHosts(failure) || !isVolumeReady || !isPortReady) break;
  }
  throw failure;
}

function lacksHosts({ shortages, outcomeUnknown }: DriverError): boolean {
  return !outcomeUnknown && shortages.length > 0 && shortages.every(({ resource }) => resource === "hosts");
}

function after(hostless: Flavor[], flavor: Flavor, error: DriverError): DriverError {
  const names = hostless.map(({ name }) => name).join(", ");
  return names ? error.adding(`that was fallback flavor ${flavor.name}, after no host for ${names}`) : error;
}
