/** Verifies a class against vCenter, without changing anything. */
import type { Findings } from "../../kit/index.js";
import { MIB } from "../../support/units.js";
import { bootOf } from "./boot-config.js";
import type { ClassContext } from "./context.js";
import { adviserOf, refuseDrsOff } from "./drs.js";
import { type Plan, resolve } from "./plan.js";
import { checkPrivileges } from "./privileges.js";
import { checkRoom } from "./room.js";
import { sizeOf } from "./size.js";
import type { Spec } from "./spec.js";
import type { Template } from "./template.js";
import { deliveryFor, MAX_VALUE_BYTES } from "./user-data.js";

/** A host name of the maximum length, used to compute the size of the user data. */
const SAMPLE_NAME = "m".repeat(63);

export async function check(context: ClassContext, spec: Spec, findings: Findings): Promise<void> {
  const { connection, signal } = context;
  const login = await findings.step(["secret"], () => connection.session.run(signal, async (signedIn) => signedIn));
  if (!login) return;
  findings.add("ok", ["secret"], `logged in to ${login.product}`);

  connection.lookups.forget();
  const { found = {}, faults = [] } = (await findings.step([], () => resolve(connection, spec, signal))) ?? {};
  for (const [field, path] of namesFound(found, spec)) {
    if (field && path) findings.add("ok", ["providerSpec", field], `found ${path}`);
  }
  for (const { path, message } of faults) findings.add("fault", path, message);
  const { template, compute, storage } = found;
  if (template) await findings.step([], () => checkTemplate(context, spec, template, findings));
  if (found.datacenter) await findings.step([], () => checkPrivileges(context, spec, found, findings));
  const adviser = compute && storage && adviserOf({ compute, storage });
  if (adviser) await findings.step([], () => refuseDrsOff(connection, adviser, signal));
  if (!template || !compute || !storage) return;
  await findings.step([], () => checkRoom(context, spec, { template, compute, storage }, findings));
}

function namesFound(found: Partial<Plan>, spec: Spec): (string | undefined)[][] {
  const { datacenter, folder, template, compute, storage, network, customization } = found;
  return [
    ["datacenter", datacenter?.path],
    ["folder", folder?.path],
    ["templateVM", template?.path],
    [compute?.field, compute?.path],
    [storage?.field, storage?.path],
    ["network", network?.path],
    ["customization", customization && spec.customization],
  ];
}

function checkTemplate(context: ClassContext, spec: Spec, template: Template, findings: Findings): void {
  const { cpus, memoryBytes } = sizeOf(spec, template);
  findings.size(["providerSpec", "templateVM"], { cpus, memoryMiB: memoryBytes / MIB });
  const { route, bytes } = deliveryFor(template, spec, bootOf(context, spec, SAMPLE_NAME));
  if (route) findings.add("ok", ["secret", "userData"], `goes to ${route}, with ${bytes} of ${MAX_VALUE_BYTES} bytes`);
  else findings.add("warning", ["secret", "userData"], "is not delivered, since providerSpec.vapp is set");
  if (template.devices.some(({ type }) => type === "ParaVirtualSCSIController")) return;
  const message = "has no paravirtual SCSI controller, which the CSI driver attaches volumes to";
  findings.add("warning", ["providerSpec", "templateVM"], message);
}
