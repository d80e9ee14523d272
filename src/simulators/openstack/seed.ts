import { randomUUID } from "node:crypto";
import { MINUTE } from "../../support/clock.js";
import type { Timeline } from "../shared/timeline.js";
import { type Cloud, type Named, QUOTA_NAMES, type Settings } from "./model.js";

/** What a client needs to know, in the shape of the real lab's env.json. */
export interface OpenStackEnv {
  authURL: string;
  region: string;
  domain: Named;
  project: Named;
  user: Named & { password: string };
  admin: { name: string; password: string; project: string };
  applicationCredential: Named & { secret: string };
  image: Named;
  flavor: Named;
  unschedulableFlavor: Named;
  network: Named;
  subnets: Record<"ipv4" | "ipv6", Named & { cidr: string }>;
  securityGroup: Named;
  keyPair: string;
  volumeType: Named;
  availabilityZone: string;
  serverGroup: Named & { policy: string };
  hardServerGroup: Named & { policy: string };
  endpoints: Endpoints;
}

export type Endpoints = Record<"identity" | "compute" | "volumev3" | "network" | "image", string>;
export type Seed = Omit<OpenStackEnv, "authURL" | "endpoints">;

export function endpointsAt(origin: string, projectId: string, computePath = "v2.1"): Endpoints {
  return {
    identity: `${origin}/identity/v3`,
    compute: `${origin}/compute/${computePath}`,
    volumev3: `${origin}/volume/v3/${projectId}`,
    network: `${origin}/network`,
    image: `${origin}/image`,
  };
}

function named(name: string): Named {
  return { id: randomUUID(), name };
}

function keystoneNamed(name: string): Named {
  return { id: randomUUID().replaceAll("-", ""), name };
}

/** The same names as in the real OpenStack lab (test/lab), with new IDs. */
export function createSeed(): Seed {
  return {
    region: "RegionOne",
    domain: { id: "default", name: "Default" },
    project: keystoneNamed("demo"),
    user: { ...keystoneNamed("demo"), password: "demo-secret" },
    admin: { name: "admin", password: "admin-secret", project: "admin" },
    applicationCredential: { ...keystoneNamed("lab-cred"), secret: "cred-secret" },
    image: named("lab-image"),
    flavor: named("lab.small"),
    unschedulableFlavor: named("lab.unschedulable"),
    network: named("lab-net"),
    subnets: {
      ipv4: { ...named("lab-v4"), cidr: "10.250.0.0/16" },
      ipv6: { ...named("lab-v6"), cidr: "fd00:250::/64" },
    },
    securityGroup: named("lab-sg"),
    keyPair: "lab-key",
    volumeType: named("lab-ssd"),
    availabilityZone: "zone-a",
    serverGroup: { ...named("lab-soft"), policy: "soft-anti-affinity" },
    hardServerGroup: { ...named("lab-hard"), policy: "anti-affinity" },
  };
}

export function defaultSettings(): Settings {
  const unlimited = Object.fromEntries(QUOTA_NAMES.map((name) => [name, -1])) as Settings["quotas"];
  return {
    full: false,
    hostsDisabled: false,
    quotas: { ...unlimited, metadata_items: 128 },
    delayMs: { spawn: 0, volume: 0 },
    failing: new Set(),
    pageSize: undefined,
    softDelete: false,
    tokenLifeMs: 60 * MINUTE,
    maxComputeVersion: 93,
    nameFilter: "pattern",
    imageProxy: "on",
    computePath: "v2.1",
    showsDeleted: false,
    extensions: new Set([
      "standard-attr-tag",
      "standard-attr-description",
      "revision-if-match",
      "allowed-address-pairs",
      "port-security",
      "quota_details",
    ]),
    services: new Set(["identity", "compute", "volumev3", "network", "image"]),
  };
}

export const FLAVOR_SIZE = { vcpus: 1, ram: 512, disk: 10 };

export function createCloud(seed: Seed, timeline: Timeline): Cloud {
  const network_id = seed.network.id;
  const { admin, domain } = seed;
  const project = { ...seed.project, domain };
  const adminProject = { ...keystoneNamed(admin.project), domain };
  return {
    timeline,
    settings: defaultSettings(),
    region: seed.region,
    project,
    users: [
      { ...seed.user, domain, project, isAdmin: false },
      { ...keystoneNamed(admin.name), password: admin.password, domain, project: adminProject, isAdmin: true },
    ],
    credentials: [{ ...seed.applicationCredential, userId: seed.user.id }],
    tokens: new Map(),
    zones: [seed.availabilityZone],
    volumeZones: [seed.availabilityZone],
    flavors: [
      { ...seed.flavor, ...FLAVOR_SIZE, schedulable: true },
      { ...seed.unschedulableFlavor, ...FLAVOR_SIZE, schedulable: false },
    ],
    images: [{ ...seed.image, status: "active", min_disk: 0 }],
    keyPairs: [seed.keyPair],
    serverGroups: [{ ...seed.serverGroup }, { ...seed.hardServerGroup }],
    volumeTypes: [{ ...seed.volumeType }, named("__DEFAULT__")],
    networks: [{ ...seed.network, port_security_enabled: true }],
    subnets: [
      { ...seed.subnets.ipv4, network_id, ip_version: 4, taken: new Set(), cursor: 0 },
      { ...seed.subnets.ipv6, network_id, ip_version: 6, taken: new Set(), cursor: 0 },
    ],
    securityGroups: [{ ...seed.securityGroup }, named("default")],
    servers: new Map(),
    ports: new Map(),
    volumes: new Map(),
    deletedServers: new Map(),
    messages: [],
    serial: 0,
  };
}
