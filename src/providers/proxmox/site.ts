/** Types that describe where a class's VMs can be created. */
import type { Fault } from "../../kit/index.js";
import type { Node, Storage } from "./api/types.js";
import type { Template } from "./templates.js";

/** A node that can take a VM of the class, provided that it has capacity. */
export interface Site {
  node: Node;
  template: Template;
  /** One for each storage of a new VM's disks. The root disk's comes first. */
  spaces: [Space, ...Space[]];
  devices: Devices[];
}

export interface Space {
  storage: Storage;
  /** The size of the disks. */
  bytes: number;
  /** The space that the disks take as soon as they are created. A linked clone takes space only as it is written to. */
  takenBytes: number;
}

/** A node's PCI devices of one mapping. */
export interface Devices {
  mapping: string;
  /** How many devices one VM of the class needs. */
  needed: number;
  total: number;
  /** How many each guest has, by VMID. */
  held: Map<number, number>;
}

export interface Obstacle extends Fault {
  /** True if the cause is a missing privilege, and not the providerSpec. */
  denied?: boolean;
}

export interface Sites {
  sites: Site[];
  templates: Template[];
  /** What is wrong with the class, whatever the node. */
  faults: Obstacle[];
  /** Why nodes that are up cannot take the class. */
  unfit: Obstacle[];
  /** Why nodes are temporarily unable to take the class. */
  outages: string[];
}
