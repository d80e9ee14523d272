import type { Findings } from "../../kit/index.js";
import { requireEndpoint } from "./api/catalog.js";
import type { Token } from "./api/keystone.js";
import type { ClassContext } from "./context.js";
import { lacksPortTags, networkFaults } from "./network-features.js";
import { type Resolution, resolve } from "./plan.js";
import { checkRoom } from "./room.js";
import { sizeFaults } from "./sizes.js";
import { field, rootDiskOf, type Spec, VOLUME_ZONE_TAG, volumeZoneOf } from "./spec.js";
import { encodeUserData, MAX_USER_DATA } from "./user-data.js";

const NO_TAGS = "Neutron lacks the extension standard-attr-tag, so ports are marked only by their description";

export async function check(context: ClassContext, { spec }: { spec: Spec }, findings: Findings): Promise<void> {
  const { connection, secret, signal } = context;
  const token = await findings.step(["secret"], () => connection.login.token(signal));
  if (!token) return;
  checkRoles(token, findings);
  if (!(await findings.step(field("region"), () => requireEndpoint(token.catalog, "nova", spec.region)))) return;

  connection.lookups.forget();
  const found = await resolve(context, spec);
  for (const { path, value, error, unverified } of found.references) {
    if (error) findings.add(unverified ? "warning" : "fault", path, error.message);
    else findings.add("ok", path, `"${value}" exists`);
  }
  if (found.flavor) findings.size(field("flavorName"), { cpus: found.flavor.vcpus, memoryMiB: found.flavor.ram });
  for (const { path, message } of [...sizeFaults(found), ...networkFaults(found)]) findings.add("fault", path, message);
  if (lacksPortTags(found)) findings.add("warning", field("tags"), NO_TAGS);
  checkDisk(found, findings);
  await checkVolumeZone(context, spec, findings);
  const size = `${encodeUserData(secret.userData).length} of ${MAX_USER_DATA} characters as base64`;
  findings.add("ok", ["secret", "userData"], size);
  await checkRoom(context, found, findings);
}

/** OpenStack tells a user their roles but not what the policies allow, so this can only warn about a read-only role. */
function checkRoles({ project, roles }: Token, findings: Findings): void {
  const message = `logged in to project "${project.name}" with roles ${roles.toSorted().join(", ")}`;
  if (roles.some((role) => role.toLowerCase() !== "reader")) findings.add("ok", ["secret"], message);
  else findings.add("warning", ["secret"], `${message}; by default, creating servers takes "member"`);
}

function checkDisk({ spec, flavor }: Resolution, findings: Findings): void {
  if (!spec.rootDiskSize && flavor?.disk === 0) {
    findings.add(
      "warning",
      field("rootDiskSize"),
      "is not set and the flavor has no disk, which Nova refuses by default",
    );
  } else if (spec.rootDiskType && !spec.rootDiskSize) {
    findings.add("warning", field("rootDiskType"), "has no effect without rootDiskSize");
  }
}

/**
 * An unknown zone is only a warning, because the cloud's operator can configure Cinder to use its default zone instead.
 */
async function checkVolumeZone({ connection, signal }: ClassContext, spec: Spec, findings: Findings): Promise<void> {
  const zone = volumeZoneOf(spec);
  if (rootDiskOf(spec) !== "by-driver" || !zone) return;
  const path = spec.tags[VOLUME_ZONE_TAG] ? field("tags", VOLUME_ZONE_TAG) : field("availabilityZone");
  const zones = await findings.optionalStep(path, () => connection.cinder.zones(signal));
  if (!zones || zones.includes(zone)) return;
  const choices = [...zones, "none"].join(" or ");
  findings.add("warning", path, `Cinder has no zone "${zone}": set the tag ${VOLUME_ZONE_TAG} to ${choices}`);
}
