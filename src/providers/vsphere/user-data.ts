/** Delivers user data to the guest: in vApp properties if the template declares them, and otherwise in guestinfo. */
import { gzipSync } from "node:zlib";
import { type FieldPath, invalidField } from "../../kit/index.js";
import { type Element, typed } from "./api/xml.js";
import { type Boot, cloudConfig, ignitionConfig, isIgnition } from "./boot-config.js";
import type { Spec } from "./spec.js";
import type { Template, VAppProperty } from "./template.js";

/** The maximum size of a vApp property or a guestinfo value. */
export const MAX_VALUE_BYTES = 65_535;

const IGNITION_KEY = "guestinfo.ignition.config.data";
/** The guest IDs that upstream treats as CoreOS and Flatcar, with the directory in which each looks for user data. */
const IGNITION_GUESTS = new Map([
  ["coreos64Guest", "/var/lib/coreos-install"],
  ["other4xLinux64Guest", "/var/lib/flatcar-install"],
]);
const USER_DATA = ["secret", "userData"];

export interface Delivery {
  /**
   * Describes the delivery for `check`. Undefined if the class sets the vApp properties, so no user data is delivered.
   */
  route: string | undefined;
  /** The size of the user data after encoding. */
  bytes: number;
  extraConfig: Record<string, string>;
  vAppConfig?: Element;
  /** Removes the vApp section. Otherwise the guest could read the template's empty properties instead of guestinfo. */
  vAppConfigRemoved?: true | undefined;
}

export function deliveryFor(template: Template, spec: Spec, boot: Boot): Delivery {
  const declared = template.vAppProperties ?? [];
  const declares = (id: string): boolean => declared.some((one) => one.id === id && one.userConfigurable);

  function byVApp(guest: string, key: string, values: Record<string, string>): Delivery {
    const bytes = fitting(values[key] ?? "", USER_DATA);
    return {
      route: `${guest}, in the vApp property ${key}`,
      bytes,
      extraConfig: {},
      vAppConfig: edit(declared, values),
    };
  }

  function byGuestinfo(guest: string, key: string, data: Buffer, others: Record<string, string> = {}): Delivery {
    const extraConfig = { ...encoded(key, data), ...others };
    const bytes = fitting(extraConfig[key] ?? "", USER_DATA);
    return { route: `${guest}, in ${key}`, bytes, extraConfig, vAppConfigRemoved: template.vAppProperties && true };
  }

  if (spec.vapp) {
    const values = spec.vapp.properties ?? {};
    const path = ["providerSpec", "vapp", "properties"];
    const unknown = Object.keys(values).filter((id) => !declares(id));
    if (unknown.length > 0) throw invalidField(path, `the template has no user-configurable ${unknown.join(", ")}`);
    for (const [id, value] of Object.entries(values)) fitting(value, [...path, id]);
    return {
      route: undefined,
      bytes: 0,
      extraConfig: {},
      ...(declared.length > 0 && { vAppConfig: edit(declared, values) }),
    };
  }

  const installPath = IGNITION_GUESTS.get(spec.guestId ?? template.guestId);
  if (installPath && declares(IGNITION_KEY)) {
    return byVApp("Ignition", IGNITION_KEY, { [IGNITION_KEY]: ignitionConfig(boot, installPath) });
  }
  if (!installPath && declares("user-data") && declares("hostname")) {
    const password = boot.env.VMWARE_MACHINE_PASSWORD;
    const values = { hostname: boot.hostname, "user-data": cloudConfig(boot).toString("base64") };
    return byVApp("cloud-init", "user-data", { ...values, ...(password && { password }) });
  }
  if (isIgnition(boot.userData)) {
    if (boot.sshKeys.length === 0) return byGuestinfo("Ignition", IGNITION_KEY, boot.userData);
    throw invalidField(["providerSpec", "sshKeys"], "cannot be added to an Ignition config; put the keys in userData");
  }
  if (installPath) return byGuestinfo("Ignition", IGNITION_KEY, Buffer.from(ignitionConfig(boot, installPath)));
  const metadata = Buffer.from(JSON.stringify({ "instance-id": boot.hostname, "local-hostname": boot.hostname }));
  return byGuestinfo("cloud-init", "guestinfo.userdata", cloudConfig(boot), encoded("guestinfo.metadata", metadata));
}

/**
 * Sets the given vApp properties. Like upstream, it resets all others, so that none keeps a value from the template.
 */
function edit(declared: readonly VAppProperty[], values: Record<string, string>): Element {
  const given = new Map(Object.entries(values));
  const property = declared
    .filter(({ userConfigurable }) => userConfigurable)
    .map(({ key, id, defaultValue }) => ({
      operation: "edit",
      info: { key, id, userConfigurable: true, value: given.get(id) ?? (defaultValue || " ") },
    }));
  return typed("VmConfigSpec", { property });
}

/** Encodes a guestinfo value. It compresses only if necessary, so that an operator can easily read the value back. */
function encoded(key: string, data: Buffer): Record<string, string> {
  const plain = data.toString("base64");
  if (plain.length <= MAX_VALUE_BYTES) return { [key]: plain, [`${key}.encoding`]: "base64" };
  return { [key]: gzipSync(data).toString("base64"), [`${key}.encoding`]: "gzip+base64" };
}

function fitting(value: string, path: FieldPath): number {
  const bytes = Buffer.byteLength(value);
  if (bytes > MAX_VALUE_BYTES)
    throw invalidField(path, `has ${bytes} bytes as it travels; the limit is ${MAX_VALUE_BYTES}`);
  return bytes;
}
