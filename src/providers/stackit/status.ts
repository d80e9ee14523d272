import type { MachineCall, MachineStatus } from "../../driver/provider.js";
import { blockedAddresses, machineInfo } from "./nics.js";
import { type Project, serversOfMachine } from "./project.js";

export async function getMachineStatus(project: Project, call: MachineCall): Promise<MachineStatus> {
  const { iaas, place } = project;
  const [server] = await serversOfMachine(project, call);
  if (!server) return { state: "absent" };
  if (server.status !== "ACTIVE") return { state: "unfinished", reason: `server ${server.id} is ${server.status}` };

  const nics = await iaas.listNics(server.id);
  if (nics.length === 0) return { state: "unfinished", reason: `server ${server.id} has no NIC` };
  const closed = nics.find((nic) => blockedAddresses(nic, place).length > 0);
  if (closed) return { state: "unfinished", reason: `NIC ${closed.id} does not allow pod traffic` };
  return { state: "finished", ...machineInfo(iaas.projectID, server.id, call.machine.name, nics) };
}
