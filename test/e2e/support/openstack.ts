/** A site whose classes point at the OpenStack lab. */
import { classFor, withSpec } from "../../conformance/openstack-machines.js";
import type { Lab } from "../../lab/openstack.js";
import { type Inventory, OpenStackApi } from "../../lab/openstack-api.js";
import { USER_DATA } from "./machines.js";
import type { Site } from "./site.js";

export class OpenStackSite {
  readonly #lab: Lab;
  readonly #site: Site;

  constructor(lab: Lab, site: Site) {
    this.#lab = lab;
    this.#site = site;
  }

  /** A class as Gardener renders it, with a port and a root volume, and these changes. */
  applyClass(name: string, spec: object = {}, secret: Record<string, string> = {}): Promise<void> {
    const made = withSpec(classFor(this.#lab.env, this.#site.namespace), spec);
    return this.#site.applyClass({ ...made, name, secret: { ...made.secret, userData: USER_DATA, ...secret } });
  }

  /** Found by name, not by our marks. So name each Machine after the namespace, as Gardener does. */
  async inventory(prefix = this.#site.namespace): Promise<Inventory> {
    const { api } = this.#lab;
    const own = <T extends { name: string }>(all: T[]): T[] => all.filter(({ name }) => name.startsWith(prefix));
    const [servers, ports, volumes] = await Promise.all([
      api.servers({ name: `^${prefix}` }),
      api.list("ports"),
      api.list("volumes"),
    ]);
    return { servers, ports: own(ports), volumes: own(volumes) };
  }

  /** The sorted names of what exists, by kind. */
  async names(): Promise<Record<keyof Inventory, string[]>> {
    const { servers, ports, volumes } = await this.inventory();
    const names = (all: { name: string }[]): string[] => all.map(({ name }) => name).sort();
    return { servers: names(servers), ports: names(ports), volumes: names(volumes) };
  }

  /** The sorted IDs of what exists. */
  async ids(prefix?: string): Promise<string[]> {
    const { servers, ports, volumes } = await this.inventory(prefix);
    return [...servers, ...ports, ...volumes].map(({ id }) => id).sort();
  }

  /** Nova shows it to administrators only. */
  async userData(serverID: string): Promise<string> {
    const { env } = this.#lab;
    const admin = new OpenStackApi({ ...env, user: env.admin, project: { name: env.admin.project } });
    const { server } = await admin.call("compute", "GET", `/servers/${serverID}`);
    return atob(server["OS-EXT-SRV-ATTR:user_data"]);
  }

  async close(): Promise<void> {
    await this.#site.close();
    await this.#lab.api.removeAll(() => this.inventory());
  }
}

/** What `names` gives when each of these Machines has exactly one of each. */
export function oneOfEach(machines: string[]): Record<keyof Inventory, string[]> {
  const names = machines.toSorted();
  return { servers: names, ports: names, volumes: names };
}
