import type { Port } from "./api/neutron.js";
import { type Flavor, type ServerRequest, TYPED_MAPPING_API } from "./api/nova.js";
import type { MachineContext } from "./context.js";
import { ownMetadata } from "./ownership.js";
import type { Plan } from "./plan.js";
import type { RootVolume } from "./proof.js";
import { metadataOf, rootDiskOf } from "./spec.js";
import { encodeUserData } from "./user-data.js";

/** The metadata key that names the fallback flavor of a server. A server on the class's own flavor does not have it. */
export const FELL_BACK_KEY = "mcm-driver.fell-back-to";

/** The resources that the driver created before the server. */
export interface Prepared {
  port?: Port | undefined;
  volume?: RootVolume | undefined;
}

/** Builds the same create request as upstream does, so that upstream can take over and delete the server. */
export function serverRequest(
  { basics, machine: { name }, secret }: MachineContext,
  plan: Plan,
  { port, volume }: Prepared,
  flavor: Flavor,
): ServerRequest {
  const { spec, image, networks, volumeType } = plan;
  const fallback = flavor === plan.flavor ? {} : { [FELL_BACK_KEY]: flavor.name };
  const disk = rootDiskOf(spec);
  const root = { boot_index: 0, destination_type: "volume", volume_size: spec.rootDiskSize };
  // The driver's volume must not be deleted with its server, or it would be lost with every server that finds no host.
  const mapping = volume
    ? { ...root, source_type: "volume", uuid: volume.id, delete_on_termination: false }
    : { ...root, source_type: "image", uuid: image.id, delete_on_termination: true };
  const type = disk === "typed-by-nova" ? volumeType : undefined;
  const server = {
    name,
    flavorRef: flavor.id,
    imageRef: image.id,
    key_name: spec.keyName,
    availability_zone: spec.availabilityZone,
    metadata: { ...metadataOf(spec), ...ownMetadata(basics, name), ...fallback },
    security_groups: spec.securityGroups?.length ? spec.securityGroups.map((group) => ({ name: group })) : undefined,
    networks: port ? [{ port: port.id }] : networks.map(({ id }) => ({ uuid: id })),
    user_data: encodeUserData(secret.userData),
    config_drive: spec.useConfigDrive ?? undefined,
    block_device_mapping_v2: disk === "image" ? undefined : [{ ...mapping, volume_type: type }],
  };
  const hints = spec.serverGroupID ? { "os:scheduler_hints": { group: spec.serverGroupID } } : {};
  return { body: { server, ...hints }, microversion: type ? TYPED_MAPPING_API : undefined };
}
