import type { ListedMachine } from "../../driver/generated/mcm/driver/v1/driver.js";
import { loadClass } from "../manifests/load.js";
import type { CallOptions } from "../options.js";
import { print, printJson, printNote, printWarning } from "../output/print.js";
import { formatTable } from "../output/table.js";
import { reportFailure, withSession } from "./session.js";

const byName = new Intl.Collator("en", { numeric: true }).compare;

export async function listMachines(options: CallOptions): Promise<void> {
  const request = await loadClass(options, "credentials");
  await withSession(options, async ({ driver, signal }) => {
    try {
      const { machines, warnings } = await driver.listMachines(request, signal);
      machines.sort((a, b) => byName(a.name, b.name) || byName(a.providerId, b.providerId));
      (options.output === "json" ? printObjects : printTable)(machines);
      for (const warning of warnings) printWarning(warning);
    } catch (caught) {
      reportFailure(request.machineClass.name, caught, options);
    }
  });
}

function printObjects(machines: ListedMachine[]): void {
  for (const { name, providerId, leftover } of machines) {
    printJson({ name, providerID: providerId, ...(leftover && { leftover }) });
  }
}

function printTable(machines: ListedMachine[]): void {
  const rows = machines.map(({ name, providerId, leftover }) => [name, providerId, leftover ? "leftover" : "machine"]);
  if (rows.length > 0) print(formatTable(["NAME", "PROVIDER ID", "KIND"], rows));
  else printNote("No machines found.");
}
