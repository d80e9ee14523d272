import type { Login, Runtime } from "../../../kit/index.js";
import { MINUTE } from "../../../support/clock.js";
import type { Pace } from "../../../support/poll.js";
import { Lookups } from "../../shared/lookups.js";
import type { Credentials } from "../secret.js";
import { Wave } from "../wave.js";
import type { ServiceName } from "./catalog.js";
import { Cinder } from "./cinder.js";
import { createLogin, type Token } from "./keystone.js";
import { Neutron } from "./neutron.js";
import { Nova } from "./nova.js";
import { Service } from "./service.js";

/** Long enough for a rolling update's next Machine; short enough that a re-uploaded image is soon picked up. */
const LOOKUP_LIFE_MS = 5 * MINUTE;

/** One region, as one credential sees it. */
export interface Connection {
  login: Login<Token>;
  nova: Nova;
  neutron: Neutron;
  cinder: Cinder;
  lookups: Lookups;
  wave: Wave;
  pace: Record<"server" | "volume" | "serverDeletion" | "volumeDeletion", Pace>;
  close(): void;
}

export function connect(runtime: Runtime, credentials: Credentials & { region: string }): Connection {
  const { region, caCert: ca, clientCert: cert, clientKey: key, insecure } = credentials;
  const http = runtime.createHttpClient({ ca, cert, key, insecure: insecure === "true" });
  const login = createLogin(runtime, http, credentials);
  const service = (name: ServiceName): Service => new Service({ name, region, http, login });
  const wave = new Wave(runtime.clock);
  return {
    login,
    nova: new Nova(service("nova"), runtime),
    neutron: new Neutron(service("neutron"), runtime),
    cinder: new Cinder(service("cinder"), runtime),
    lookups: new Lookups(runtime, LOOKUP_LIFE_MS),
    wave,
    pace: { server: { crowd: wave }, volume: { crowd: wave }, serverDeletion: {}, volumeDeletion: {} },
    close: (): void => http.close(),
  };
}
