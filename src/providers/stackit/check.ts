/** Verifies a class against its STACKIT project, without changing anything. */
import { DriverError, type FieldPath, type Finding, type Findings, invalidField, type Quota } from "../../kit/index.js";
import { path } from "../../support/http/client.js";
import { didYouMean } from "../../support/nearest.js";
import * as answers from "./api/answers.js";
import type { ClassContext } from "./context.js";
import { StackitError } from "./errors.js";
import { belongsToClass, CLASS_LABEL, NAMESPACE_LABEL } from "./ownership.js";
import { scopeOf } from "./parts.js";
import { encodedUserData } from "./payload.js";
import { bootsFromExisting, type Spec } from "./spec.js";

/** STACKIT documents no limit for user data. This is the limit of OpenStack, on which STACKIT runs. */
const USER_DATA_LIMIT = 65_535;

type Judgement = [level: Finding["level"], message: string];
/** A field of the providerSpec, and the function that checks it. */
type Probe = [field: FieldPath, judge: () => Promise<Judgement>];
type Named = { id?: string | null; name?: string | null };

export async function check(context: ClassContext, spec: Spec, findings: Findings): Promise<void> {
  const { connection, signal } = context;
  // Without access, every other request would fail with the same error, so check only the user data.
  if (!(await checkAccess(context, findings))) return checkUserData(context, spec, findings);

  let types: answers.MachineType[] = [];
  async function judgeType(): Promise<Judgement> {
    types = await connection.read("the machine types", "/machine-types", answers.machineTypes, signal);
    return among(types, "machine type", spec.machineType);
  }
  const probes: Probe[] = [[["machineType"], judgeType], ...bootProbes(context, spec), ...nameProbes(context, spec)];
  for (const [field, judge] of probes) {
    const path = ["providerSpec", ...field];
    const [level, message] = (await findings.step(path, () => judge().catch(unlessDenied))) ?? [];
    if (level && message) findings.add(level, path, message);
  }
  await findings.optionalStep(["secret", "serviceaccount.json"], () => checkLeftoversShow(context));
  checkUserData(context, spec, findings);
  const type = types.find(({ name }) => name === spec.machineType);
  if (!type) return findings.add("warning", [], "the room is unknown without the machine type");
  findings.size(["providerSpec", "machineType"], { cpus: type.vcpus, memoryMiB: type.ram });
  await findings.optionalStep([], async () => findings.roomUnder(await quotasFor(context, spec, type)));
}

async function checkAccess(context: ClassContext, findings: Findings): Promise<boolean> {
  const { connection, machineClass, signal } = context;
  const place = scopeOf(context, "other");
  const servers = await findings.step([], () =>
    connection.listServers(CLASS_LABEL, machineClass.name, signal).catch((caught) => {
      const { code, message } = DriverError.from(caught);
      const key = code === "FailedPrecondition" ? "project-id" : "serviceaccount.json";
      throw invalidField(["secret", key], `${place}: ${message}`);
    }),
  );
  const own = servers?.filter((server) => belongsToClass(server, context));
  const message = `logged in; ${place} has ${own?.length} of this class's servers (STACKIT does not tell the rights to write)`;
  if (servers) findings.add("ok", ["secret", "serviceaccount.json"], message);
  return servers !== undefined;
}

async function checkLeftoversShow({ connection, machineClass, signal }: ClassContext): Promise<void> {
  await connection.listVolumes(NAMESPACE_LABEL, machineClass.namespace, signal).catch((caught) => {
    throw DriverError.from(caught).adding("without that, a boot volume that outlives its server is not found");
  });
}

/** A create needs none of these reads. So if one is denied, its field only gets a warning that it was not verified. */
function unlessDenied(caught: unknown): Judgement {
  if (caught instanceof StackitError && caught.code === "PermissionDenied")
    return ["warning", `not proven: ${caught.message}`];
  throw caught;
}

function bootProbes(context: ClassContext, { imageId, bootVolume }: Spec): Probe[] {
  const { source, size, performanceClass } = bootVolume ?? {};
  const probes: Probe[] = [];
  const sourceField = ["bootVolume", "source", "id"];
  if (imageId) probes.push([["imageId"], () => judgeImage(context, imageId, size)]);
  if (source?.type === "image") probes.push([sourceField, () => judgeImage(context, source.id, size)]);
  if (source?.type === "snapshot") probes.push([sourceField, () => exists(context, "snapshot", source.id)]);
  if (source?.type === "volume") probes.push([sourceField, () => judgeVolume(context, source.id)]);
  if (performanceClass) {
    const classes = (): Promise<Named[]> =>
      context.connection.read("the performance classes", "/volume-performance-classes", answers.named, context.signal);
    probes.push([
      ["bootVolume", "performanceClass"],
      async () => among(await classes(), "performance class", performanceClass),
    ]);
  }
  if (bootVolume?.deleteOnTermination === false && source?.type !== "volume") {
    probes.push([
      ["bootVolume", "deleteOnTermination"],
      async () => ["warning", "each machine leaves its boot volume behind"],
    ]);
  }
  return probes;
}

function nameProbes(context: ClassContext, spec: Spec): Probe[] {
  const { connection, signal } = context;
  const { region, availabilityZone: zone, keypairName, affinityGroup, securityGroups = [], volumes = [] } = spec;
  const { networkId, nicIds = [] } = spec.networking;
  const zones = (): Promise<Named[]> =>
    connection.readGlobal("the zones", path`/v2/regions/${region}/availability-zones`, answers.zones, signal);
  const keypairs = (): Promise<Named[]> =>
    connection.readGlobal("the key pairs", "/v2/keypairs", answers.named, signal);
  let readGroups: Promise<Named[]> | undefined;
  function groups(): Promise<Named[]> {
    readGroups ??= connection.read("the security groups", "/security-groups", answers.named, signal);
    return readGroups;
  }
  const probes: Probe[] = [];
  if (zone) probes.push([["availabilityZone"], async () => among(await zones(), "zone", zone)]);
  if (keypairName) probes.push([["keypairName"], async () => among(await keypairs(), "key pair", keypairName)]);
  if (networkId) probes.push([["networking", "networkId"], () => exists(context, "network", networkId)]);
  if (affinityGroup) probes.push([["affinityGroup"], () => exists(context, "affinity-group", affinityGroup)]);
  return [
    ...probes,
    ...securityGroups.map(
      (group, at): Probe => [["securityGroups", at], async () => among(await groups(), "security group", group)],
    ),
    ...nicIds.map((id, at): Probe => [["networking", "nicIds", at], () => judgeNic(context, id)]),
    ...volumes.map((id, at): Probe => [["volumes", at], () => judgeVolume(context, id)]),
  ];
}

function among(items: Named[], kind: string, wanted: string): Judgement {
  const known = items.flatMap(({ id, name }) => [id ?? [], name ?? []].flat());
  if (known.includes(wanted)) return ["ok", `${kind} ${wanted} exists`];
  return ["fault", `there is no ${kind} ${wanted}${didYouMean(wanted, known)}`];
}

async function exists({ connection, signal }: ClassContext, kind: string, id: string): Promise<Judgement> {
  const what = `${kind.replace("-", " ")} ${id}`;
  await connection.read(what, path`/${`${kind}s`}/${id}`, answers.identified, signal);
  return ["ok", `${what} exists`];
}

async function judgeImage({ connection, signal }: ClassContext, id: string, size = 0): Promise<Judgement> {
  const { status, minDiskSize } = await connection.read(`image ${id}`, path`/images/${id}`, answers.image, signal);
  if (status && status !== "AVAILABLE") return ["fault", `image ${id} is ${status}`];
  if (!size || size >= (minDiskSize ?? 0)) return ["ok", `image ${id} exists`];
  return ["fault", `image ${id} needs ${minDiskSize} GB, and bootVolume.size is ${size}`];
}

async function judgeVolume({ connection, signal }: ClassContext, id: string): Promise<Judgement> {
  const { serverId } = await connection.read(`volume ${id}`, path`/volumes/${id}`, answers.volume, signal);
  return judgeExclusive(`volume ${id}`, serverId);
}

async function judgeNic({ connection, signal }: ClassContext, id: string): Promise<Judgement> {
  const { device } = await connection.read(`NIC ${id}`, path`/nics/${id}`, answers.nic, signal);
  return judgeExclusive(`NIC ${id}`, device);
}

function judgeExclusive(what: string, user: string | null | undefined): Judgement {
  if (user) return ["warning", `${what} is in use by server ${user}, so no new machine can have it`];
  return ["ok", `${what} is free, for one machine`];
}

function checkUserData(context: ClassContext, spec: Spec, findings: Findings): void {
  const { length } = encodedUserData(spec, context);
  const path = [spec.userData ? "providerSpec" : "secret", "userData"];
  const size = `the user data has ${length} bytes in base64`;
  const tooLong = `${size}; OpenStack, on which STACKIT runs, takes ${USER_DATA_LIMIT}`;
  if (length > USER_DATA_LIMIT) findings.add("warning", path, tooLong);
  else if (spec.userData) findings.add("warning", path, "replaces the Secret's, and gets no bootstrap token");
  else if (length === 0) findings.add("warning", path, "there is no user data, so no node will join");
  else findings.add("ok", path, size);
}

/**
 * Returns the quotas that limit the class. They are all that we can check, as STACKIT does not report its hosts'
 * capacity.
 */
async function quotasFor(context: ClassContext, spec: Spec, { vcpus, ram }: answers.MachineType): Promise<Quota[]> {
  const newVolume = bootsFromExisting(spec) ? undefined : spec.bootVolume;
  const nics = spec.networking.networkId ? 1 : 0;
  const needs = { vcpu: vcpus, ram, nics, volumes: newVolume ? 1 : 0, gigabytes: newVolume?.size ?? 0 };
  const quotas = await context.connection.read("the quota", "/quotas", answers.quotas, context.signal);
  return Object.entries(needs).map(([name, perMachine]) => ({
    name,
    perMachine,
    limit: quotas[name]?.limit,
    used: quotas[name]?.usage,
  }));
}
