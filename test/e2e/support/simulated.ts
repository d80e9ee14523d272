/** A site with an OpenStack simulator of its own, so that tests of a shortage can run side by side. */
import { inject, type TestContext } from "vitest";
import { type OpenStackSimulator, startOpenStackSimulator } from "../../../src/simulators/openstack/simulator.js";
import { systemClock } from "../../../src/support/clock.js";
import { classFor, withSpec } from "../../conformance/openstack-machines.js";
import type { Inventory } from "../../lab/openstack-api.js";
import { tokenIn, USER_DATA } from "./machines.js";
import { openSite, type Site } from "./site.js";

export interface SimulatedSite {
  site: Site;
  cloud: OpenStackSimulator;
  /** A class with a port and a root volume, and these changes. */
  applyClass(name: string, spec?: object, tags?: Record<string, string>): Promise<void>;
  /** The sorted names of what exists, by kind. */
  names(): Record<keyof Inventory, string[]>;
  /** The bootstrap token in the user data of the Machine's server. */
  tokenOf(machine: string): string;
}

/** It starts with the class "small". When the test ends, the API server must have refused nothing. */
export async function openSimulatedSite(context: TestContext, name: string, kubelet = true): Promise<SimulatedSite> {
  const cloud = await startOpenStackSimulator({ clock: systemClock });
  const site = await openSite({ name, command: inject("command"), kubelet });
  context.onTestFinished(async () => {
    await site.close();
    await cloud.close();
    context.expect(site.refusals()).toEqual([]);
  });

  function applyClass(name: string, spec: object = {}, tags: Record<string, string> = {}): Promise<void> {
    const made = withSpec(classFor(cloud.env, site.namespace), spec, tags);
    return site.applyClass({ ...made, name, secret: { ...made.secret, userData: USER_DATA } });
  }
  await applyClass("small");

  return {
    site,
    cloud,
    applyClass,
    names(): Record<keyof Inventory, string[]> {
      const { servers, ports, volumes } = cloud.state();
      const of = (all: Map<string, { name: string }>): string[] => [...all.values()].map(({ name }) => name).sort();
      return { servers: of(servers), ports: of(ports), volumes: of(volumes) };
    },
    tokenOf(machine: string): string {
      const server = [...cloud.state().servers.values()].find(({ name }) => name === machine);
      return tokenIn(atob(server?.userData ?? ""));
    },
  };
}
