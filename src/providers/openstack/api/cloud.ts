import type { ProviderContext } from "../../../driver/provider.js";
import { createCache } from "../../../support/cache.js";
import { MINUTE } from "../../../support/clock.js";
import type { Pace } from "../../../support/poll.js";
import { abortable } from "../../../support/signals.js";
import type { Credentials } from "../secret.js";
import type { ServiceName } from "./catalog.js";
import { Cinder } from "./cinder.js";
import { createKeystone, type Keystone } from "./keystone.js";
import { Neutron } from "./neutron.js";
import { Nova } from "./nova.js";
import { Service } from "./service.js";

/** Long enough for a rolling update's next Machine; short enough that a re-uploaded image is soon picked up. */
const LOOKUP_LIFE_MS = 5 * MINUTE;

/** One region, as one credential sees it. */
export interface Cloud {
  region: string;
  keystone: Keystone;
  nova: Nova;
  neutron: Neutron;
  cinder: Cinder;
  pace: Record<"server" | "volume" | "serverDeletion" | "volumeDeletion", Pace>;
  /** Shares and remembers a look-up. One key must always stand for one type. */
  remember<T>(key: string, signal: AbortSignal, load: (shared: AbortSignal) => Promise<T>): Promise<T>;
  forgetLookups(): void;
  close(): void;
}

export function openCloud(context: ProviderContext, credentials: Credentials, region: string): Cloud {
  const { caCert: ca, clientCert: cert, clientKey: key, insecure } = credentials;
  const http = context.createHttpClient({ ca, cert, key, insecure: insecure === "true" });
  const keystone = createKeystone(context, http, credentials);
  const service = (name: ServiceName): Service => new Service({ name, region, http, keystone });
  const lookups = createCache<unknown>(context.clock, LOOKUP_LIFE_MS);
  return {
    region,
    keystone,
    nova: new Nova(service("nova"), context),
    neutron: new Neutron(service("neutron"), context),
    cinder: new Cinder(service("cinder"), context),
    pace: { server: {}, volume: {}, serverDeletion: {}, volumeDeletion: {} },
    remember<T>(name: string, signal: AbortSignal, load: (shared: AbortSignal) => Promise<T>): Promise<T> {
      return abortable(lookups.get(name, () => load(context.signal)) as Promise<T>, signal);
    },
    forgetLookups: (): void => lookups.clear(),
    close: (): void => http.close(),
  };
}
