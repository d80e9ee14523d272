/** The privileges that a class needs, and which of them the login lacks. */
import type { Findings } from "../../kit/index.js";
import { drivesOf, hasAgent, nicKeysOf, properties } from "./api/config.js";
import type { ClassContext } from "./context.js";
import { MIGRATE_PRIVILEGE } from "./migrate.js";
import type { Spec } from "./spec.js";
import type { Template } from "./templates.js";

const CONFIG = ["CPU", "Memory", "Disk", "CDROM", "Network", "Options", "HWType"];
const VM_PRIVILEGES = ["VM.Allocate", "VM.PowerMgmt", ...CONFIG.map((part) => `VM.Config.${part}`)];

interface Need {
  /** Any of these ACL paths will do. */
  paths: string[];
  privileges: string[];
  /** Without it the class works, but for this. */
  optionalFor?: string;
}

export async function checkPrivileges(
  context: ClassContext,
  spec: Spec,
  templates: Template[],
  version: string,
  findings: Findings,
): Promise<void> {
  const earlier = findings.all.length;
  for (const { paths, privileges, optionalFor } of needsOf(spec, templates, version)) {
    const held = new Set<string>();
    for (const path of paths) {
      const onPath = Object.entries((await context.connection.permissions(path, context.signal))[path] ?? {});
      // On /vms itself a privilege is of no use: it has to reach the VMs below.
      for (const [privilege, propagates] of onPath) if (propagates || path !== "/vms") held.add(privilege);
    }
    const missing = privileges.filter((privilege) => !held.has(privilege));
    if (missing.length === 0) continue;
    const message = `the login lacks ${missing.join(", ")} on ${paths.join(" or ")}${optionalFor ? `, ${optionalFor}` : ""}`;
    findings.add(optionalFor ? "warning" : "fault", [], message);
  }
  for (const tail of await deniedBridges(context, spec, templates)) {
    findings.add("fault", [], `the login lacks SDN.Use on /sdn/zones/<zone or localnetwork>/${tail}`);
  }
  if (findings.all.length === earlier) findings.add("ok", [], "the login has every privilege that the class needs");
}

function needsOf({ pool, clone, isoStorage }: Spec, templates: Template[], version: string): Need[] {
  const vms = pool ? [`/pool/${pool}`, "/vms"] : ["/vms"];
  const drives = templates.flatMap(({ config }) => drivesOf(config));
  const disks = clone.storage
    ? [clone.storage]
    : drives.flatMap(({ kind, storage }) => (kind === "disk" && storage) || []);
  const cloudInit = drives.some(({ kind }) => kind === "cloudinit") ? ["VM.Config.Cloudinit"] : [];
  const agent = Number.parseInt(version, 10) >= 9 ? "VM.GuestAgent.Audit" : "VM.Monitor";
  return [
    { paths: vms, privileges: [...VM_PRIVILEGES, ...cloudInit] },
    ...templates.map(({ vmid }) => ({ paths: [`/vms/${vmid}`], privileges: ["VM.Clone"] })),
    ...[...new Set(disks)].map((id) => ({ paths: [`/storage/${id}`], privileges: ["Datastore.AllocateSpace"] })),
    { paths: [`/storage/${isoStorage}`], privileges: ["Datastore.AllocateTemplate", "Datastore.Allocate"] },
    {
      paths: vms,
      privileges: [MIGRATE_PRIVILEGE],
      optionalFor: "so after a restart a waiting VM cannot leave a full node",
    },
    ...(templates.some(({ config }) => hasAgent(config))
      ? [{ paths: vms, privileges: [agent], optionalFor: "so Machines get no addresses" }]
      : []),
  ];
}

/** A clone needs the template's bridges too. A VNet's ACL path holds its zone, which we do not know, so any zone counts. */
async function deniedBridges(
  { connection, signal }: ClassContext,
  spec: Spec,
  templates: Template[],
): Promise<string[]> {
  const inherited = templates.flatMap(({ config }) => nicKeysOf(config).map((key) => properties(config[key])));
  const nics = [
    ...inherited.map(({ bridge, tag }) => [bridge, tag]),
    ...(spec.networks ?? []).map(({ bridge, vlan }) => [bridge, vlan]),
  ];
  const granted = Object.entries(await connection.permissions(undefined, signal)).filter(
    ([, held]) => "SDN.Use" in held,
  );
  const tails = new Set(nics.filter(([bridge]) => bridge).map((nic) => nic.filter(Boolean).join("/")));
  const covers = (aclPath: string, tail: string): boolean =>
    `/sdn/zones/*/${tail}/`.startsWith(
      `${aclPath.replace(/^\/sdn\/zones\/[^/]+/, "/sdn/zones/*")}/`.replace("//", "/"),
    );
  return [...tails].filter((tail) => !granted.some(([aclPath]) => covers(aclPath, tail)));
}
