/** The last step of a create: a running server must have a port, and be open to pod traffic. */
import { lookForLateWrite } from "../../support/poll.js";
import type { Port } from "./api/neutron.js";
import type { Server } from "./api/nova.js";
import type { MachineContext } from "./context.js";
import { allowPodTraffic } from "./pod-traffic.js";
import { ensureTags } from "./ports.js";

/**
 * Like `finish`, but also detects a new server that lost a race for its port to another server. A list cannot prove
 * that the server has no port, so this reads the port itself before it returns "unplugged".
 */
export async function finishOrDisprove(
  context: MachineContext,
  server: Server,
  portID: string | undefined,
): Promise<"plugged" | "unplugged" | "unknown"> {
  if (await finish(context, server)) return "plugged";
  if (!portID) return "unknown";
  const port = await context.connection.neutron.port(portID, context.signal);
  if (port?.device_id !== server.id) return "unplugged";
  await openPorts(context, server, [port]);
  return "plugged";
}

/**
 * Allows pod traffic on a running server's ports, and tags them. Returns false if Neutron lists no port for the server.
 */
export async function finish(context: MachineContext, server: Server): Promise<boolean> {
  const { clock, connection, signal } = context;
  const ports = await lookForLateWrite(clock, signal, async () => {
    const plugged = await connection.neutron.portsOf(server.id, signal);
    return plugged.length > 0 ? plugged : undefined;
  });
  if (ports) await openPorts(context, server, ports);
  return ports !== undefined;
}

async function openPorts(context: MachineContext, { id }: Server, ports: Port[]): Promise<void> {
  await allowPodTraffic(context, id, ports);
  for (const port of ports) if (port.name === context.machine.name) await ensureTags(context, port);
}
