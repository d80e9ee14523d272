/** The real lab as a backend of the conformance suite, and as a rig for the cases that only OpenStack has. */
import { randomUUID } from "node:crypto";
import type { Backend, HarnessOptions } from "../../src/conformance/harness.js";
import { type Rig, type RigOptions, withRig } from "../../src/conformance/rig.js";
import { type OpenStackHarness, openstackFacts, startOpenStackHarness } from "../conformance/openstack-harness.js";
import { type LoggedCall, openLab } from "../lab/openstack.js";

export const lab = openLab();

export const labBackend = {
  ...openstackFacts,
  name: "the OpenStack lab",
  kind: "service",
  lacks: {
    stall: "the driver's deadline would take 20 real minutes",
    expireLogins: "the services trust a revoked token for five more minutes",
  },
  start: (options: HarnessOptions) =>
    startOpenStackHarness(
      {
        env: lab.env,
        knobs: lab,
        api: lab.api,
        inventory: (names) => lab.api.named(names),
        setCapacity: lab.capacity,
        async close(names) {
          await lab.resetKnobs();
          await lab.api.removeAll(() => lab.api.named(names));
        },
      },
      options,
    ),
} satisfies Backend;

/** The requests of this case's driver that the lab's own access log shows. */
export type Seen = (pattern?: RegExp) => Promise<string[]>;

/** A test body. `seen` gives lines such as `POST nova /v2.1/servers 202`. */
export function onLab(run: (rig: Rig<OpenStackHarness>, seen: Seen) => Promise<void>, options: RigOptions = {}) {
  return () => {
    const userAgent = `mcm-driver/${randomUUID()}`;
    const seen = linesOf(lab.watchLog(userAgent));
    return withRig(labBackend, (rig) => run(rig, seen), { ...options, userAgent });
  };
}

export function linesOf(read: () => Promise<LoggedCall[]>): Seen {
  return async (pattern = /./) =>
    (await read())
      .map(({ method, service, path, status }) => `${method} ${service} ${path} ${status}`)
      .filter((line) => pattern.test(line));
}

export const LOGIN = /^POST keystone \S*\/auth\/tokens/;
export const WRITE = /^(?!GET|POST keystone)/;
export const SERVER_CREATE = /^POST nova \S*\/servers /;
export const PORT_CREATE = /^POST neutron \S*\/ports /;
export const VOLUME_CREATE = /^POST cinder \S*\/volumes /;
