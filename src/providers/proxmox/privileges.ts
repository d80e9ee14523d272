/** The privileges that a class needs, and which of them the user lacks. */
import type { Findings } from "../../kit/index.js";
import { drivesOf, hasAgent, keysOf, properties, settingsOf } from "./api/config.js";
import type { Config } from "./api/types.js";
import type { ClassContext } from "./context.js";
import { HA_PRIVILEGE } from "./ha.js";
import { MIGRATE_PRIVILEGE } from "./migrate.js";
import type { Spec } from "./spec.js";
import type { Template } from "./templates.js";

const CONFIG = ["CPU", "Memory", "Disk", "CDROM", "Network", "Options", "HWType"];
const VM_PRIVILEGES = ["VM.Allocate", "VM.PowerMgmt", ...CONFIG.map((part) => `VM.Config.${part}`)];

interface Need {
  /** Any of these ACL paths will do. */
  paths: string[];
  privileges: string[];
  /** Set if the class also works without these privileges. The text says what is lost, and completes the warning. */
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
      // A privilege on /vms counts only if it propagates to the VMs below.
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
  for (const { vmid, config } of context.connection.isRoot ? [] : templates) {
    for (const key of unmappedDevicesOf(config)) {
      const message = `only root@pam can clone template ${vmid}, whose ${key} is a host's device: use a mapping for it`;
      findings.add("fault", ["providerSpec", "template"], message);
    }
  }
  if (findings.all.length === earlier) findings.add("ok", [], "the login has every privilege that the class needs");
}

function needsOf(spec: Spec, templates: Template[], version: string): Need[] {
  const { pool, clone, isoStorage, dataDisks = [], pciDevices = [] } = spec;
  const vms = pool ? [`/pool/${pool}`, "/vms"] : ["/vms"];
  const drives = templates.flatMap(({ config }) => drivesOf(config));
  const cloned = clone.storage ? [clone] : drives.filter(({ kind }) => kind === "disk");
  const disks = [...cloned, ...dataDisks].flatMap(({ storage }) => storage ?? []);
  const mappings = [
    ...templates.flatMap(({ config }) => mappingPathsOf(config)),
    ...pciDevices.map(({ mapping }) => `/mapping/pci/${mapping}`),
  ];
  const cloudInit = drives.some(({ kind }) => kind === "cloudinit") ? ["VM.Config.Cloudinit"] : [];
  const agent = Number.parseInt(version, 10) >= 9 ? "VM.GuestAgent.Audit" : "VM.Monitor";
  return [
    { paths: vms, privileges: [...VM_PRIVILEGES, ...cloudInit] },
    ...templates.map(({ vmid }) => ({ paths: [`/vms/${vmid}`], privileges: ["VM.Clone"] })),
    ...[...new Set(disks)].map((id) => ({ paths: [`/storage/${id}`], privileges: ["Datastore.AllocateSpace"] })),
    { paths: [`/storage/${isoStorage}`], privileges: ["Datastore.AllocateTemplate", "Datastore.Allocate"] },
    ...[...new Set(mappings)].map((path) => ({ paths: [path], privileges: ["Mapping.Use"] })),
    ...(spec.ha ? [{ paths: ["/"], privileges: [HA_PRIVILEGE] }] : []),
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

/**
 * Returns the ACL paths of the host devices and directories that a template uses. Cloning needs privileges on them,
 * even if the driver later removes them from the clone.
 */
function mappingPathsOf(config: Config): string[] {
  return [
    ...settingsOf(config, "hostpci").flatMap(({ mapping }) => (mapping ? `/mapping/pci/${mapping}` : [])),
    ...settingsOf(config, "usb").flatMap(({ mapping }) => (mapping ? `/mapping/usb/${mapping}` : [])),
    ...settingsOf(config, "rng").flatMap(({ "": bare, source = bare }) =>
      source === "/dev/hwrng" ? "/mapping/hwrng" : [],
    ),
    ...settingsOf(config, "virtiofs").map(({ "": bare, dirid = bare }) => `/mapping/dir/${dirid}`),
  ];
}

/** Returns the keys of the host devices that a template refers to directly by address, and not through a mapping. */
function unmappedDevicesOf(config: Config): string[] {
  return [...keysOf(config, "hostpci"), ...keysOf(config, "usb")].filter((key) => {
    const { "": bare, host = bare } = properties(config[key]);
    return host !== undefined && host.toLowerCase() !== "spice";
  });
}

/**
 * Returns the bridges that we may not use, including the template's, which cloning needs too. A VNet's ACL path
 * contains its SDN zone, which we do not know, so a privilege in any zone counts.
 */
async function deniedBridges(
  { connection, signal }: ClassContext,
  spec: Spec,
  templates: Template[],
): Promise<string[]> {
  const inherited = templates.flatMap(({ config }) => settingsOf(config, "net"));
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
