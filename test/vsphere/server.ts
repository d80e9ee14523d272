/** Starts the test server, and turns its knobs. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { TestClass } from "../../src/conformance/harness.js";
import { buildServer } from "./build-server.js";

/** With characters that XML must escape. */
export const PASSWORD = `p<a>&ss"w'ord-7`;
export const TAGS = { "mcm.gardener.cloud/cluster": "shoot--dev--one", "mcm.gardener.cloud/role": "node" };
export const USER_DATA = "#cloud-config\nruncmd:\n  - join --token abcdef.0123456789abcdef\n";

export interface Vm {
  id: string;
  name: string;
  uuid: string;
  powerState: string;
  host: string;
  pool: string;
  vmx: string;
  options: Record<string, string>;
  attributes: Record<string, string>;
  vApp: Record<string, string>;
  disks: { file: string; bytes: number }[];
  cards: { macAddress: string; addressType: string; externalId?: string; backing: object }[];
}

export interface State {
  /** All but the templates and the simulator's own. */
  vms: Vm[];
  /** The files of attached volumes that still exist. */
  volumes: string[];
  /** How often each method was called. */
  calls: Record<string, number>;
  logins: number;
  /** UUIDs by the switch's name. */
  switches: Record<string, string>;
  /** The IDs of recent tasks, by the VM's name. */
  tasks: Record<string, string[]>;
}

interface Commands {
  state: object;
  /** Those that are left out are off. */
  knobs: {
    knobs: {
      noMemory?: boolean;
      fullHosts?: string[];
      poolLimit?: boolean;
      maintenance?: string[];
      noSpace?: boolean;
      vsanFull?: boolean;
      noSwapSpace?: boolean;
      diskLocked?: boolean;
      holdClones?: boolean;
      denied?: string[];
      noDrs?: boolean;
      noStorageDrs?: boolean;
      roomAfterMove?: boolean;
      inaccessible?: string[];
      forbidden?: string[];
      pageSize?: number;
    };
  };
  plant: { names: string[]; attributes?: Record<string, string>; options?: Record<string, string> };
  /** With `inside`, the file lies in the VM's directory and has its name, as after a Storage vMotion. */
  attach: { vm: string; firstClass?: boolean; inside?: boolean };
  /** Takes the VM's last disk off, and leaves its file. */
  detach: { vm: string };
  /** Moves the root disk's file out of the VM's directory. It then counts among the volumes. */
  "move-root": { vm: string };
  /** A running replica, with the original's BIOS UUID, options and attributes. */
  copy: { vm: string; name: string; folder: string };
  move: { vm: string; folder: string };
  power: { vm: string; on: boolean };
  /** Gives the template of that name a second disk. */
  "add-disk": { name: string };
  /** Gives the template two cards, each with a manual MAC address, an NSX port and a port of its switch. */
  "pin-cards": { name: string };
  /** Gives the template one socket with that many cores. */
  "one-socket": { name: string; cores: number };
  /** An empty one, with a folder "gardener". */
  "add-datacenter": { name: string };
  options: { vm: string; options: Record<string, string> };
  rename: { vm: string; name: string };
  snapshot: { vm: string };
  remove: { vm: string };
  "free-space": { name: string; bytes: number };
  /** Puts the datastore into the datastore cluster, which has LocalDS_1. */
  "join-pod": { name: string };
  "end-logins": object;
}

export type Server = Awaited<ReturnType<typeof startServer>>;

export async function startServer(...args: string[]) {
  const child = spawn(await buildServer(), ["-password", PASSWORD, ...args], { stdio: ["pipe", "pipe", "pipe"] });
  let log = "";
  child.stderr.on("data", (chunk) => {
    log += chunk;
  });
  const exited = once(child, "close");
  const failed = exited.then(() => Promise.reject(new Error(`the test server ended:\n${log}`)));
  const [url]: string[] = await Promise.race([once(createInterface(child.stdout), "line"), failed]);

  return {
    url: url as string,
    /** Gives the state afterwards. */
    async control<C extends keyof Commands>(command: C, args: Commands[C]): Promise<State> {
      const response = await fetch(`${url}/control/${command}`, { method: "POST", body: JSON.stringify(args) }).catch(
        () => Promise.reject(new Error(`the command ${command} failed:\n${log}`)),
      );
      return (await response.json()) as State;
    },
    async close() {
      child.stdin.end();
      await exited;
    },
  };
}

export function classFor(vsphereHost: string): TestClass {
  return {
    provider: "vsphere",
    zone: "zone-a",
    providerSpec: {
      region: "lab",
      datacenter: "DC0",
      folder: "gardener",
      templateVM: "templates/plain",
      computeCluster: "DC0_C0",
      datastore: "LocalDS_0",
      network: "DC0_DVPG0",
      numCpus: 2,
      memory: 512,
      tags: TAGS,
    },
    secret: { vsphereHost, vsphereUsername: "mcm@vsphere.local", vspherePassword: PASSWORD, userData: USER_DATA },
  };
}
