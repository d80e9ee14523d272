import { DriverError } from "../../driver/errors.js";
import type { Finding } from "../../driver/provider.js";
import { type FieldPath, parseOrRefuse } from "../../driver/validation.js";
import { requireEndpoint } from "./api/catalog.js";
import type { Login } from "./api/keystone.js";
import { type Reference, type Survey, survey } from "./plan.js";
import { roomFindings } from "./room.js";
import type { ClassScope } from "./scope.js";
import { rootDiskOf, type Spec, specSchema, VOLUME_ZONE_TAG, volumeZoneOf } from "./spec.js";
import { encodeUserData, MAX_USER_DATA } from "./user-data.js";

export async function check(scope: ClassScope): Promise<Finding[]> {
  const { cloud, secret, signal } = scope;
  const { spec } = parseOrRefuse(specSchema, scope.spec, ["providerSpec"]);
  let login: Login;
  try {
    login = await cloud.keystone.login(signal);
  } catch (caught) {
    return [{ level: "fault", path: ["secret"], message: DriverError.from(caught).message }];
  }
  try {
    requireEndpoint(login.catalog, "nova", cloud.region);
  } catch (caught) {
    return [loginFinding(login), { level: "fault", path: field("region"), message: DriverError.from(caught).message }];
  }

  cloud.forgetLookups();
  const found = await survey(scope, spec);
  const size = `${encodeUserData(secret.userData).length} of ${MAX_USER_DATA} characters as base64`;
  return [
    loginFinding(login),
    ...found.references.map(referenceFinding),
    ...diskFindings(found),
    ...(await volumeZoneFindings(scope, spec)),
    { level: "ok", path: ["secret", "userData"], message: size },
    ...(await roomFindings(scope, found, login.project.id)),
  ];
}

/** OpenStack tells a user the roles, but not what the policies allow them. */
function loginFinding({ project, roles }: Login): Finding {
  const message = `logged in to project "${project.name}" with roles ${roles.toSorted().join(", ")}`;
  if (roles.some((role) => role.toLowerCase() !== "reader")) return { level: "ok", path: ["secret"], message };
  return { level: "warning", path: ["secret"], message: `${message}; by default, creating servers takes "member"` };
}

function referenceFinding({ path, value, error, unverified }: Reference): Finding {
  if (!error) return { level: "ok", path, message: `"${value}" exists` };
  return { level: unverified ? "warning" : "fault", path, message: error.message };
}

function diskFindings({ spec, flavor, image }: Survey): Finding[] {
  const path = field("rootDiskSize");
  const size = spec.rootDiskSize || flavor?.disk;
  if (size === 0) {
    return [
      { level: "warning", path, message: "is not set and the flavor has no disk, which Nova refuses by default" },
    ];
  }
  if (size !== undefined && image && size < image.minDisk) {
    return [{ level: "fault", path, message: `the root disk has ${size} GiB, and the image needs ${image.minDisk}` }];
  }
  if (!spec.rootDiskType || spec.rootDiskSize) return [];
  return [{ level: "warning", path: field("rootDiskType"), message: "has no effect without rootDiskSize" }];
}

/** A warning only, since an operator can set Cinder to fall back on its default zone. */
async function volumeZoneFindings({ cloud, signal }: ClassScope, spec: Spec): Promise<Finding[]> {
  const zone = volumeZoneOf(spec);
  if (rootDiskOf(spec) !== "by-driver" || !zone) return [];
  const path = spec.tags[VOLUME_ZONE_TAG] ? field("tags", VOLUME_ZONE_TAG) : field("availabilityZone");
  try {
    const zones = await cloud.cinder.zones(signal);
    if (zones.includes(zone)) return [];
    const message = `Cinder has no zone "${zone}": set the tag ${VOLUME_ZONE_TAG} to ${[...zones, "none"].join(" or ")}`;
    return [{ level: "warning", path, message }];
  } catch (caught) {
    return [{ level: "warning", path, message: DriverError.from(caught).message }];
  }
}

function field(...path: string[]): FieldPath {
  return ["providerSpec", "spec", ...path];
}
