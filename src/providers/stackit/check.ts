/** Proves a class against its project, with reads only. */
import { DriverError } from "../../driver/errors.js";
import type { ClassCall, Finding } from "../../driver/provider.js";
import type { FieldPath } from "../../driver/validation.js";
import { path } from "../../support/http/client.js";
import { didYouMean } from "../../support/nearest.js";
import * as answers from "./api/answers.js";
import type { Iaas } from "./api/iaas.js";
import { StackitError } from "./errors.js";
import { listMachines } from "./list.js";
import { encodedUserData } from "./payload.js";
import type { Project } from "./project.js";
import { roomLeft, type Verdict } from "./room.js";
import { parseSpec, type Spec } from "./spec.js";

/** STACKIT states no limit. This is that of OpenStack, on which it runs. */
const USER_DATA_LIMIT = 65_535;

/** A field of the spec, and how to judge it. */
type Probe = [field: FieldPath, judge: () => Promise<Verdict>];

export async function check(project: Project, call: ClassCall): Promise<Finding[]> {
  const { iaas } = project;
  const spec = parseSpec(call.spec);
  const access = await checkAccess(project, call);
  // Every other look would fail in the same words.
  if (access.level === "fault") return [access, checkUserData(spec, call)];

  const types = iaas.read("the machine types", "/machine-types", answers.machineTypes);
  const probes: Probe[] = [
    [["machineType"], async () => among(await types, "machine type", spec.machineType)],
    ...bootProbes(iaas, spec),
    ...nameProbes(iaas, spec),
  ];
  const findings = await Promise.all(probes.map(([field, judge]) => run(["providerSpec", ...field], judge)));
  const room = await run([], async () => roomLeft(iaas, spec, await types));
  call.signal.throwIfAborted();
  return [access, ...findings, checkUserData(spec, call), room];
}

async function checkAccess(project: Project, call: ClassCall): Promise<Finding> {
  const place = `project ${project.iaas.projectID} in ${project.place.region}`;
  try {
    const { length } = (await listMachines(project, call)).machines;
    const message = `logged in; ${place} has ${length} of this class's servers (STACKIT does not tell the rights to write)`;
    return { level: "ok", path: ["secret", "serviceaccount.json"], message };
  } catch (caught) {
    const { code, message } = DriverError.from(caught);
    const key = code === "FailedPrecondition" ? "project-id" : "serviceaccount.json";
    return { level: "fault", path: ["secret", key], message: `${place}: ${message}` };
  }
}

/** A create needs none of these reads, so a refused one leaves its field unproven and not wrong. */
async function run(path: FieldPath, judge: () => Promise<Verdict>): Promise<Finding> {
  try {
    return { path, ...(await judge()) };
  } catch (caught) {
    const { code, message } = DriverError.from(caught);
    if (caught instanceof StackitError && code === "PermissionDenied") {
      return { level: "warning", path, message: `not proven: ${message}` };
    }
    return { level: "fault", path, message };
  }
}

function bootProbes(iaas: Iaas, { imageId, bootVolume }: Spec): Probe[] {
  const { source, size, performanceClass } = bootVolume ?? {};
  const probes: Probe[] = [];
  const sourceField = ["bootVolume", "source", "id"];
  if (imageId) probes.push([["imageId"], () => judgeImage(iaas, imageId, size)]);
  if (source?.type === "image") probes.push([sourceField, () => judgeImage(iaas, source.id, size)]);
  if (source?.type === "snapshot") probes.push([sourceField, () => exists(iaas, "snapshot", source.id)]);
  if (source?.type === "volume") probes.push([sourceField, () => judgeVolume(iaas, source.id)]);
  if (performanceClass) {
    const judge = async (): Promise<Verdict> => {
      const classes = await iaas.read("the performance classes", "/volume-performance-classes", answers.named);
      return among(classes, "performance class", performanceClass);
    };
    probes.push([["bootVolume", "performanceClass"], judge]);
  }
  if (bootVolume?.deleteOnTermination === false && source?.type !== "volume") {
    const message = "each machine leaves its boot volume behind";
    probes.push([["bootVolume", "deleteOnTermination"], async () => ({ level: "warning", message })]);
  }
  return probes;
}

function nameProbes(iaas: Iaas, spec: Spec): Probe[] {
  const { region, availabilityZone: zone, keypairName, affinityGroup, securityGroups = [], volumes = [] } = spec;
  const { networkId, nicIds = [] } = spec.networking;
  const probes: Probe[] = [];
  if (zone) {
    const judge = async (): Promise<Verdict> => {
      const zones = await iaas.readGlobal("the zones", path`/v2/regions/${region}/availability-zones`, answers.zones);
      return among(
        zones.map((name) => ({ name })),
        "zone",
        zone,
      );
    };
    probes.push([["availabilityZone"], judge]);
  }
  if (keypairName) {
    const keypairs = iaas.readGlobal("the key pairs", "/v2/keypairs", answers.named);
    probes.push([["keypairName"], async () => among(await keypairs, "key pair", keypairName)]);
  }
  if (networkId) probes.push([["networking", "networkId"], () => exists(iaas, "network", networkId)]);
  if (affinityGroup) probes.push([["affinityGroup"], () => exists(iaas, "affinity-group", affinityGroup)]);
  if (securityGroups.length > 0) {
    const groups = iaas.read("the security groups", "/security-groups", answers.named);
    for (const [index, group] of securityGroups.entries()) {
      probes.push([["securityGroups", index], async () => among(await groups, "security group", group)]);
    }
  }
  for (const [index, id] of nicIds.entries()) probes.push([["networking", "nicIds", index], () => judgeNic(iaas, id)]);
  for (const [index, id] of volumes.entries()) probes.push([["volumes", index], () => judgeVolume(iaas, id)]);
  return probes;
}

function among(items: { id?: string | null; name?: string | null }[], kind: string, wanted: string): Verdict {
  const known = items.flatMap(({ id, name }) => [id ?? [], name ?? []].flat());
  if (known.includes(wanted)) return { level: "ok", message: `${kind} ${wanted} exists` };
  return { level: "fault", message: `there is no ${kind} ${wanted}${didYouMean(wanted, known)}` };
}

async function exists(iaas: Iaas, kind: string, id: string): Promise<Verdict> {
  const what = `${kind.replace("-", " ")} ${id}`;
  await iaas.read(what, path`/${`${kind}s`}/${id}`, answers.identified);
  return { level: "ok", message: `${what} exists` };
}

async function judgeImage(iaas: Iaas, id: string, size: number | undefined): Promise<Verdict> {
  const { status, minDiskSize } = await iaas.read(`image ${id}`, path`/images/${id}`, answers.image);
  if (status && status !== "AVAILABLE") return { level: "fault", message: `image ${id} is ${status}` };
  if (size && size < (minDiskSize ?? 0)) {
    return { level: "fault", message: `image ${id} needs ${minDiskSize} GB, and bootVolume.size is ${size}` };
  }
  return { level: "ok", message: `image ${id} exists` };
}

async function judgeVolume(iaas: Iaas, id: string): Promise<Verdict> {
  const { serverId } = await iaas.read(`volume ${id}`, path`/volumes/${id}`, answers.volume);
  return judgeExclusive(`volume ${id}`, serverId);
}

async function judgeNic(iaas: Iaas, id: string): Promise<Verdict> {
  const { device } = await iaas.read(`NIC ${id}`, path`/nics/${id}`, answers.nic);
  return judgeExclusive(`NIC ${id}`, device);
}

function judgeExclusive(what: string, user: string | null | undefined): Verdict {
  if (user) return { level: "warning", message: `${what} is in use by server ${user}, so no new machine can have it` };
  return { level: "ok", message: `${what} is free, for one machine` };
}

function checkUserData(spec: Spec, call: ClassCall): Finding {
  const { length } = encodedUserData(spec, call);
  const path = [spec.userData ? "providerSpec" : "secret", "userData"];
  const size = `the user data has ${length} bytes in base64`;
  if (length > USER_DATA_LIMIT) {
    return { level: "warning", path, message: `${size}; OpenStack, on which STACKIT runs, takes ${USER_DATA_LIMIT}` };
  }
  if (spec.userData) return { level: "warning", path, message: "replaces the Secret's, and gets no bootstrap token" };
  if (length === 0) return { level: "warning", path, message: "there is no user data, so no node will join" };
  return { level: "ok", path, message: size };
}
