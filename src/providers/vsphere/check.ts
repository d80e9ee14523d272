/** Proves a class against vCenter, with reads only. */
import { DriverError } from "../../driver/errors.js";
import type { ClassCall, Finding } from "../../driver/provider.js";
import type { VCenter } from "./api/vcenter.js";
import { bootOf } from "./boot-config.js";
import { Misfit } from "./names.js";
import { type Plan, survey } from "./plan.js";
import { checkPrivileges } from "./privileges.js";
import { checkRoom } from "./room.js";
import { readSpec, type Spec } from "./spec.js";
import type { Template } from "./template.js";
import { deliveryFor, MAX_VALUE_BYTES } from "./user-data.js";

/** As long as a Node's name can be, for the size of the user data. */
const SAMPLE_NAME = "m".repeat(63);

export async function check(vcenter: VCenter, call: ClassCall): Promise<Finding[]> {
  const { signal } = call;
  const spec = readSpec(call.spec);
  const findings: Finding[] = [];
  /** A part that fails is one finding, and the others still run. */
  async function part(path: Finding["path"], run: () => Promise<Finding[]> | Finding[]): Promise<boolean> {
    try {
      findings.push(...(await run()));
      return true;
    } catch (caught) {
      signal.throwIfAborted();
      const { message } = DriverError.from(caught);
      findings.push(caught instanceof Misfit ? faultOf(caught) : { level: "fault", path, message });
      return false;
    }
  }

  const logIn = (): Promise<Finding[]> =>
    vcenter.session.run(signal, async ({ product }) => [
      { level: "ok", path: ["secret"], message: `logged in to ${product}` },
    ]);
  if (!(await part(["secret"], logIn))) return findings;

  let found: Partial<Plan> = {};
  vcenter.forgetLookups();
  await part([], async () => {
    const result = await survey(vcenter, spec, signal);
    found = result.found;
    return [...namesFound(found, spec), ...result.misfits.map(faultOf)];
  });
  const { template, compute, storage } = found;
  if (template) await part([], () => [userDataFinding(vcenter, call, spec, template), ...controllerFindings(template)]);
  if (found.datacenter) await part([], () => checkPrivileges(vcenter, spec, found, signal));
  if (template && compute && storage)
    await part([], () => checkRoom(vcenter, spec, { template, compute, storage }, signal));
  return findings;
}

function faultOf({ path, reason }: Misfit): Finding {
  return { level: "fault", path, message: reason };
}

function namesFound(found: Partial<Plan>, spec: Spec): Finding[] {
  const { datacenter, folder, template, compute, storage, network, customization } = found;
  const paths = [
    ["datacenter", datacenter?.path],
    ["folder", folder?.path],
    ["templateVM", template?.path],
    [compute?.field, compute?.path],
    [storage?.field, storage?.path],
    ["network", network?.path],
    ["customization", customization && spec.customization],
  ];
  return paths.flatMap(([field, path]): Finding[] =>
    field && path ? [{ level: "ok", path: ["providerSpec", field], message: `found ${path}` }] : [],
  );
}

function userDataFinding({ context }: VCenter, call: ClassCall, spec: Spec, template: Template): Finding {
  const { route, bytes } = deliveryFor(template, spec, bootOf(call, spec, SAMPLE_NAME, context.env));
  const path = ["secret", "userData"];
  if (!route) return { level: "warning", path, message: "is not delivered, since providerSpec.vapp is set" };
  return { level: "ok", path, message: `goes to ${route}, with ${bytes} of ${MAX_VALUE_BYTES} bytes` };
}

function controllerFindings({ devices }: Template): Finding[] {
  if (devices.some(({ type }) => type === "ParaVirtualSCSIController")) return [];
  const message = "has no paravirtual SCSI controller, which the CSI driver attaches volumes to";
  return [{ level: "warning", path: ["providerSpec", "templateVM"], message }];
}
