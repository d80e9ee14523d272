import type { Access } from "./access.js";
import { clone } from "./clone.js";
import { getConfig, postConfig, putConfig, resize } from "./config.js";
import { addResource, deleteResource } from "./ha.js";
import { listPciMappings } from "./mappings.js";
import { migrate } from "./migrate.js";
import type { Cluster } from "./model.js";
import { currentStatus, destroy, guestInterfaces, start, stop } from "./power.js";
import { listBridges, listCpuModels, listPools, listResources, nextID, version } from "./resources.js";
import { deleteVolume, listContent, upload } from "./storage.js";
import { datacenterOptions } from "./tags.js";
import { listTasks, taskLog, taskStatus } from "./tasks.js";
import { answer, type Call, Failure, readInput, refuse } from "./wire.js";

/** A route's handler. `first` and `second` are the variables in the path that follow the node's name. */
type Endpoint = (call: Call, first: string, second: string) => unknown;

const NODE = "/nodes/*";
const VM = `${NODE}/qemu/*`;

const ENDPOINTS: Record<string, Endpoint> = {
  "GET /version": version,
  "GET /pools": listPools,
  "GET /cluster/resources": listResources,
  "GET /cluster/nextid": nextID,
  "GET /cluster/options": datacenterOptions,
  "GET /cluster/mapping/pci": listPciMappings,
  "POST /cluster/ha/resources": addResource,
  "DELETE /cluster/ha/resources/*": deleteResource,
  [`GET ${NODE}/network`]: listBridges,
  [`GET ${NODE}/capabilities/qemu/cpu`]: listCpuModels,
  [`GET ${NODE}/tasks`]: listTasks,
  [`GET ${NODE}/tasks/*/status`]: taskStatus,
  [`GET ${NODE}/tasks/*/log`]: taskLog,
  [`GET ${NODE}/storage/*/content`]: listContent,
  [`POST ${NODE}/storage/*/upload`]: upload,
  [`DELETE ${NODE}/storage/*/content/*`]: deleteVolume,
  [`POST ${VM}/clone`]: clone,
  [`POST ${VM}/migrate`]: migrate,
  [`GET ${VM}/config`]: getConfig,
  [`PUT ${VM}/config`]: putConfig,
  [`POST ${VM}/config`]: postConfig,
  [`PUT ${VM}/resize`]: resize,
  [`GET ${VM}/status/current`]: currentStatus,
  [`POST ${VM}/status/start`]: start,
  [`POST ${VM}/status/stop`]: stop,
  [`GET ${VM}/agent/network-get-interfaces`]: guestInterfaces,
  [`DELETE ${VM}`]: destroy,
};

const ROUTES = Object.entries(ENDPOINTS).map(([route, endpoint]) => ({
  pattern: new RegExp(`^${route.replaceAll("*", "([^/]+)")}$`),
  endpoint,
}));

/** Serves `/api2/json` as the first node that is online would. */
export async function serve(cluster: Cluster, access: Access, request: Request): Promise<Response> {
  try {
    return answer(await dispatch(cluster, access, request));
  } catch (error) {
    if (error instanceof Failure) return refuse(cluster, error);
    throw error;
  }
}

async function dispatch(cluster: Cluster, access: Access, request: Request): Promise<unknown> {
  const route = `${request.method} ${new URL(request.url).pathname.split("/api2/json")[1]}`;
  const input = await readInput(request);
  if (route === "POST /access/ticket") return access.login(input);
  const user = await access.authenticate(request);
  cluster.timeline.catchUp();
  cluster.sampleIfDue();

  const { pattern, endpoint } = ROUTES.find((one) => one.pattern.test(route)) ?? {};
  const entry = cluster.nodes.find(({ online }) => online)?.name ?? "";
  const variables = pattern?.exec(route)?.slice(1).map(decodeURIComponent) ?? [];
  const [node = entry, first = "", second = ""] = route.includes(" /nodes/") ? variables : [entry, ...variables];
  const may = (path: string, privilege: string): boolean => access.privileges(path).includes(privilege);
  const require = (path: string, privilege: string): void => {
    if (!may(path, privilege)) throw new Failure(`Permission check failed (${path}, ${privilege})`, 403);
  };
  const call: Call = { ...input, cluster, node, entry, vmid: Number(first), user, may, require };

  if (route === "GET /access/permissions") return access.permissions(call);
  if (!endpoint) throw new Failure(`Method '${route}' not implemented`, 501);
  if (!cluster.node(node))
    throw new Failure(`hostname lookup '${node}' failed - failed to get address info for: ${node}`);
  if (!cluster.node(node)?.online) throw new Failure("No route to host", 595);
  return endpoint(call, first, second);
}
