/** The template, and the changes to its devices. */
import { DriverError, invalidField } from "../../kit/index.js";
import { GIB } from "../../support/units.js";
import type { Connection } from "./api/connection.js";
import type { Entity } from "./api/inventory.js";
import { retrieveOne } from "./api/properties.js";
import type { Element, Fields, Ref } from "./api/xml.js";
import { findOne } from "./names.js";
import type { Spec } from "./spec.js";

/** The oldest virtual hardware that the CSI driver supports. */
export const HARDWARE_VERSION = "vmx-15";

export interface VAppProperty {
  key: string;
  id: string;
  userConfigurable: boolean;
  defaultValue: string;
}

export interface Template {
  ref: Ref;
  path: string;
  guestId: string;
  version: string;
  numCpus: number;
  /** Undefined if vSphere chooses the number at each start. */
  coresPerSocket: number | undefined;
  memoryMiB: number;
  /** The space that the template's files take, which for a thin disk is less than its size. */
  usedBytes: number;
  devices: Element[];
  /** Undefined when the template has no vApp section. */
  vAppProperties: VAppProperty[] | undefined;
}

export async function findTemplate(
  connection: Connection,
  datacenter: Entity,
  typedName: string,
  signal: AbortSignal,
): Promise<Template> {
  const { session } = connection;
  // Try the name as a path first, which is cheap. Only if that finds nothing do we need the names of all VMs.
  const inventoryPath = typedName.startsWith("/") ? typedName : `${datacenter.path}/vm/${typedName}`;
  const action = `read the template ${typedName}`;
  const search = { action, method: "FindByInventoryPath", args: { inventoryPath }, repeatable: true };
  const direct = (await session.call({ ...search, on: "searchIndex" }, signal))[0]?.ref;
  const found =
    direct?.type === "VirtualMachine"
      ? { ref: direct, path: inventoryPath }
      : findOne(await connection.vmTree(signal), datacenter, "templateVM", typedName);
  return readTemplate(connection, found, signal);
}

/** Reads a template. It also works on a clone, which is the only source left once the class names another template. */
export async function readTemplate(
  { session }: Connection,
  { ref, path }: Pick<Entity, "ref" | "path">,
  signal: AbortSignal,
): Promise<Template> {
  const action = `read ${path}`;
  const paths = ["config.guestId", "config.version", "config.hardware", "config.vAppConfig", "summary.storage"];
  const template = await retrieveOne(session, { action, ref, paths }, signal);
  const hardware = template?.get("config.hardware");
  if (!template || !hardware) throw new DriverError("FailedPrecondition", `vCenter cannot read ${path}`);
  return {
    ref,
    path,
    guestId: template.text("config.guestId"),
    version: template.text("config.version"),
    numCpus: Number(hardware.at("numCPU")?.text),
    coresPerSocket:
      hardware.at("autoCoresPerSocket")?.text === "true"
        ? undefined
        : Number(hardware.at("numCoresPerSocket")?.text ?? 1),
    memoryMiB: Number(hardware.at("memoryMB")?.text),
    usedBytes: Number(template.get("summary.storage")?.at("committed")?.text ?? 0),
    devices: hardware.all("device"),
    vAppProperties: template.get("config.vAppConfig")?.all("property").map(vAppPropertyOf),
  };
}

export function needsUpgrade(version: string): boolean {
  return version.localeCompare(HARDWARE_VERSION, "en", { numeric: true }) < 0;
}

export function disksOf(devices: readonly Element[]): Element[] {
  return devices.filter(({ type }) => type === "VirtualDisk");
}

export function bytesOf(disk: Element): number {
  return Number(disk.at("capacityInBytes")?.text) || Number(disk.at("capacityInKB")?.text) * 1024;
}

/** By how much the first disk is smaller than the class wants it. */
export function bytesToGrow(devices: readonly Element[], { systemDisk }: Spec): number {
  const [disk] = disksOf(devices);
  return disk && systemDisk ? Math.max(0, systemDisk.size * GIB - bytesOf(disk)) : 0;
}

/** The device change that grows the first disk, if it must grow. */
export function diskGrowth(devices: readonly Element[], { systemDisk }: Spec): Fields | undefined {
  if (!systemDisk) return undefined;
  const path = ["providerSpec", "systemDisk", "size"];
  const [disk] = disksOf(devices);
  if (!disk) throw invalidField(path, "is set, but the template has no disk");
  const bytes = systemDisk.size * GIB;
  if (bytes < bytesOf(disk)) {
    throw invalidField(path, `must be at least ${Math.ceil(bytesOf(disk) / GIB)}, since a disk cannot shrink`);
  }
  if (bytes === bytesOf(disk)) return undefined;
  return { operation: "edit", device: disk.with({ capacityInKB: bytes / 1024, capacityInBytes: bytes }) };
}

function vAppPropertyOf(property: Element): VAppProperty {
  return {
    key: property.at("key")?.text ?? "",
    id: property.at("id")?.text ?? "",
    userConfigurable: property.at("userConfigurable")?.text === "true",
    defaultValue: property.at("defaultValue")?.text ?? "",
  };
}
