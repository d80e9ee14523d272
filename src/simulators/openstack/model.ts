/** The state of a simulated OpenStack. Tests may read it, and change it to set up what no ordinary request can. */
import type { Timeline } from "../shared/timeline.js";

export interface Named {
  id: string;
  name: string;
}

export interface User extends Named {
  domain: Named;
  password: string;
  project: Project;
  /** Has the role `admin`, which reaches beyond its project. */
  isAdmin: boolean;
}

export interface Project extends Named {
  domain: Named;
}

export interface ApplicationCredential extends Named {
  userId: string;
  secret: string;
}

export interface Flavor extends Named {
  vcpus: number;
  ram: number;
  disk: number;
  /** False if it needs a resource that no host has. */
  schedulable: boolean;
}

export interface Image extends Named {
  status: string;
  min_disk: number;
}

export interface Network extends Named {
  port_security_enabled: boolean;
}

export interface Subnet extends Named {
  network_id: string;
  ip_version: number;
  cidr: string;
  /** The addresses in use. */
  taken: Set<string>;
  /** The position at which the search for a free address continues. */
  cursor: number;
}

export interface ServerGroup extends Named {
  policy: string;
}

/** A port, with the fields that Neutron's API shows. */
export interface Port extends Named {
  project_id: string;
  description: string;
  network_id: string;
  mac_address: string;
  status: "DOWN" | "ACTIVE";
  device_id: string;
  device_owner: string;
  fixed_ips: { subnet_id: string; ip_address: string }[];
  allowed_address_pairs: { ip_address: string; mac_address: string }[];
  security_groups: string[];
  port_security_enabled: boolean;
  tags: string[];
  created_at: string;
  updated_at: string;
  revision_number: number;
}

export interface Volume extends Named {
  /** Its place in the order of creation. */
  serial: number;
  projectId: string;
  description: string | null;
  status: string;
  size: number;
  zone: string;
  type: string;
  metadata: Record<string, string>;
  image: Image | undefined;
  bootable: boolean;
  createdAt: number;
  updatedAt: number;
  /** True once a guest has run on the volume. It is for tests: Cinder's API does not show it. */
  booted?: boolean;
  hasSnapshot?: boolean;
  /** The volume that it is a clone of. */
  sourceId?: string;
  attachment?: { id: string; serverId: string; status: "reserved" | "attached" } | undefined;
}

export interface Disk {
  /** Undefined until Nova has made the volume. */
  volumeId: string | undefined;
  deleteOnTermination: boolean;
  /** `/dev/sda` is the root disk's. */
  device: string;
  /** The volume that Nova will create once it has found a host. */
  order?: { imageRef: string; size: number; volume_type: string | undefined };
}

export interface Nic {
  networkId: string;
  /** Undefined until Nova has made the port. */
  portId: string | undefined;
  madeByNova: boolean;
}

export interface Server extends Named {
  serial: number;
  projectId: string;
  status: "BUILD" | "ACTIVE" | "SHUTOFF" | "ERROR" | "SOFT_DELETED" | "DELETED";
  task: string | null;
  /** False for a server that was never scheduled, which lives in cell0. */
  onHost: boolean;
  launched: boolean;
  locked: boolean;
  /** The server's cell is down, so lists omit the server and every request for it fails. */
  cellDown: boolean;
  flavor: Flavor;
  imageId: string;
  zone: string;
  keyName: string | null;
  configDrive: boolean;
  userData: string | undefined;
  metadata: Record<string, string>;
  tags: string[];
  securityGroupIds: string[];
  groupId: string | undefined;
  nics: Nic[];
  disks: Disk[];
  createdAt: number;
  fault?: { code: number; created: string; message: string };
}

export const QUOTA_NAMES = [
  "instances",
  "cores",
  "ram",
  "metadata_items",
  "server_group_members",
  "volumes",
  "gigabytes",
  "per_volume_gigabytes",
  "port",
] as const;
export type QuotaName = (typeof QUOTA_NAMES)[number];

/** `volume-delete` ends in `error_deleting`. `detach` leaves a deleted server's attachments behind. */
export type Failure = "spawn" | "volume" | "volume-delete" | "detach";

export interface Settings {
  full: boolean;
  hostsDisabled: boolean;
  /** -1 is unlimited. */
  quotas: Record<QuotaName, number>;
  /** Added to the time that each step takes anyway. */
  delayMs: { spawn: number; volume: number };
  failing: Set<Failure>;
  /** The most items on a page of any list. Unset: 1000 for Nova and Cinder, no limit for Neutron. */
  pageSize: number | undefined;
  /** As with Nova's `reclaim_instance_interval`: a deleted server stays until it is force-deleted. */
  softDelete: boolean;
  tokenLifeMs: number;
  /** The highest minor version of Nova's API. */
  maxComputeVersion: number;
  /** How Nova matches its `name` filter. */
  nameFilter: "pattern" | "substring";
  /** Whether Nova's proxy for the image API works. A gateway or a policy can block it. */
  imageProxy: "on" | "absent" | "denied";
  /** The version in the catalog's compute URL. Nova serves both, and drops microversions at `v2`. */
  computePath: "v2.1" | "v2";
  /** If true, Nova keeps showing a server that it has deleted from a host as DELETED, in lists too. */
  showsDeleted: boolean;
  /** The aliases of Neutron's extensions. */
  extensions: Set<string>;
  /** The service types in Keystone's catalog. */
  services: Set<string>;
}

export interface Cloud {
  timeline: Timeline;
  settings: Settings;
  region: string;
  /** The project of the ordinary user. Its quotas count the resources of all projects. */
  project: Project;
  users: User[];
  credentials: ApplicationCredential[];
  tokens: Map<string, { user: User; expiresAt: number }>;
  zones: string[];
  volumeZones: string[];
  flavors: Flavor[];
  images: Image[];
  keyPairs: string[];
  serverGroups: ServerGroup[];
  volumeTypes: Named[];
  networks: Network[];
  subnets: Subnet[];
  securityGroups: Named[];
  servers: Map<string, Server>;
  ports: Map<string, Port>;
  volumes: Map<string, Volume>;
  /** The serials of recently deleted servers by ID, because their IDs still work as page markers. */
  deletedServers: Map<string, number>;
  /** Cinder's messages about the volumes that failed last. */
  messages: { id: string; volumeId: string; createdAt: number }[];
  serial: number;
}

export function exceeds(cloud: Cloud, quota: QuotaName, wanted: () => number): boolean {
  const limit = cloud.settings.quotas[quota];
  return limit >= 0 && wanted() > limit;
}

export function sumOf<T>(items: Map<string, T>, amount: (item: T) => number): number {
  let sum = 0;
  for (const item of items.values()) sum += amount(item);
  return sum;
}

export function byIdOrName<T extends Named>(items: T[], reference: string): T | undefined {
  return items.find(({ id, name }) => id === reference || name === reference);
}
