/** The privileges that a class needs, and whether the user has them. */
import type { Findings } from "../../kit/index.js";
import { retrieveOne } from "./api/properties.js";
import type { Ref } from "./api/xml.js";
import { cardsOf } from "./cards.js";
import type { ClassContext } from "./context.js";
import type { Plan } from "./plan.js";
import type { Spec } from "./spec.js";
import { needsUpgrade } from "./template.js";

const UPGRADE = "VirtualMachine.Config.UpgradeVirtualHardware";
const MOVE = "Resource.ColdMigrate";
/** A create works without these privileges. Each maps to the text that is appended to its warning. */
const OPTIONAL: Record<string, string> = {
  [UPGRADE]: "",
  [MOVE]: ", so after a restart a waiting clone cannot move to another datastore or pool",
};

interface Need {
  field: string | undefined;
  on: { ref: Ref; path: string } | undefined;
  /** `false` takes the place of a privilege that this class does not need. */
  privileges: (string | false)[];
}

export async function checkPrivileges(
  context: ClassContext,
  spec: Spec,
  found: Partial<Plan>,
  findings: Findings,
): Promise<void> {
  const earlier = findings.all.length;
  for (const need of await needsOf(context, spec, found)) await checkNeed(context, need, findings);
  if (findings.all.length === earlier) findings.add("ok", [], "the user has the privileges it needs");
}

async function needsOf({ connection, signal }: ClassContext, spec: Spec, found: Partial<Plan>): Promise<Need[]> {
  const { session, attributes } = connection;
  const { folder, template, compute, storage, network } = found;
  const root = { ref: await session.run(signal, async ({ service }) => service("rootFolder")), path: "vCenter" };
  const defined = await Promise.all(Object.keys(spec.tags).map((name) => attributes.isDefined(name, signal)));
  const query = template && { action: "read the template", ref: template.ref, paths: ["config.template"] };
  const isTemplate = query && (await retrieveOne(session, query, signal))?.text("config.template") === "true";
  const hasCard = cardsOf(template?.devices ?? []).length > 0;
  const customizes = spec.customization !== undefined;

  // A VM inherits its folder's permissions.
  const onVms = [
    "VirtualMachine.Inventory.CreateFromExisting",
    "VirtualMachine.Inventory.Delete",
    "VirtualMachine.Interact.PowerOn",
    "VirtualMachine.Interact.PowerOff",
    "VirtualMachine.Config.AdvancedConfig",
    "VirtualMachine.Config.Settings",
    "VirtualMachine.Config.RemoveDisk",
    isTemplate === true && "VirtualMachine.Config.AddNewDisk",
    hasCard ? "VirtualMachine.Config.EditDevice" : "VirtualMachine.Config.AddRemoveDevice",
    "Global.SetCustomField",
    !!spec.numCpus && "VirtualMachine.Config.CPUCount",
    !!spec.memory && "VirtualMachine.Config.Memory",
    !!spec.systemDisk && "VirtualMachine.Config.DiskExtend",
    spec.memoryReservationLockedToMax !== undefined && "VirtualMachine.Config.Resource",
    !!template?.vAppProperties && "VApp.ApplicationConfig",
    !!template && needsUpgrade(template.version) && UPGRADE,
    MOVE,
  ];
  const onTemplate = [
    isTemplate ? "VirtualMachine.Provisioning.DeployTemplate" : "VirtualMachine.Provisioning.Clone",
    customizes && "VirtualMachine.Provisioning.Customize",
  ];
  return [
    { field: "folder", on: folder, privileges: onVms },
    { field: "templateVM", on: template, privileges: onTemplate },
    { field: compute?.field, on: compute?.pool, privileges: ["Resource.AssignVMToPool"] },
    ...(storage?.datastores ?? []).map((on) => ({
      field: storage?.field,
      on,
      privileges: ["Datastore.AllocateSpace"],
    })),
    { field: "network", on: network, privileges: ["Network.Assign"] },
    { field: "customization", on: root, privileges: [customizes && "VirtualMachine.Provisioning.ReadCustSpecs"] },
    { field: "tags", on: root, privileges: [defined.includes(false) && "Global.ManageCustomFields"] },
  ];
}

async function checkNeed({ connection, signal }: ClassContext, need: Need, findings: Findings): Promise<void> {
  const { field, on, privileges } = need;
  const privId = privileges.filter((one) => one !== false);
  if (!field || !on || privId.length === 0) return;
  const action = `read the user's privileges on ${on.path}`;
  const [result] = await connection.session.run(signal, ({ key, send }) => {
    const args = { entity: on.ref, sessionId: key, privId };
    return send(
      { action, on: "authorizationManager", method: "HasPrivilegeOnEntities", args, repeatable: true },
      signal,
    );
  });
  const granted = (result?.all("privAvailability") ?? []).filter((one) => one.at("isGranted")?.text === "true");
  for (const privilege of privId.filter((id) => !granted.some((one) => one.at("privId")?.text === id))) {
    const message = `the user lacks the privilege ${privilege} on ${on.path}${OPTIONAL[privilege] ?? ""}`;
    findings.add(privilege in OPTIONAL ? "warning" : "fault", ["providerSpec", field], message);
  }
}
