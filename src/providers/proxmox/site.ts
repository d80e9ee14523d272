/** Where a class's VMs can be made. */
import type { Fault } from "../../kit/index.js";
import type { Node, Storage } from "./api/types.js";
import type { Template } from "./templates.js";

/** A node that could take a VM of the class, if it has room. */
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
  /** What they take at once. A linked clone takes space only as it is written to. */
  takenBytes: number;
}

/** A node's devices of one mapping. */
export interface Devices {
  mapping: string;
  /** By one VM of the class. */
  needed: number;
  total: number;
  /** How many each guest has, by VMID. */
  held: Map<number, number>;
}

export interface Obstacle extends Fault {
  /** It is about a privilege, not about the spec. */
  denied?: boolean;
}

export interface Sites {
  sites: Site[];
  templates: Template[];
  /** What is wrong with the class, whatever the node. */
  faults: Obstacle[];
  /** Why nodes that are up cannot take the class. */
  unfit: Obstacle[];
  /** Why nodes cannot take it for now. */
  outages: string[];
}
