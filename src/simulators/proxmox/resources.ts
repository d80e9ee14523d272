/** The endpoints that list things. Each silently leaves out what the user may not see. */
import * as z from "zod";
import type { Node } from "./model.js";
import { badParameter, type Call, read, vmidParameter } from "./wire.js";

const CPU_MODELS = ["host", "kvm64", "max", "qemu64", "x86-64-v2", "x86-64-v2-AES", "x86-64-v3", "x86-64-v4"];

/** Presence, node, tags and lock are live. Names and figures are up to 10 s old. */
export function listResources(call: Call): object[] {
  const { cluster, may } = call;
  const { type } = read(call, { type: z.enum(["vm", "storage", "node"]).optional() });
  const guests = [...cluster.guests.values()]
    .filter(({ vmid }) => may(`/vms/${vmid}`, "VM.Audit"))
    .map(({ vmid, type, node, config: { tags, lock }, pool, ha }) => {
      const visiblePool = pool && may(`/pool/${pool}`, "Pool.Audit") ? pool : undefined;
      return {
        id: `${type}/${vmid}`,
        type,
        vmid,
        node,
        status: "unknown",
        ...cluster.sampleOf(`vm/${vmid}`),
        tags,
        lock,
        pool: visiblePool,
        hastate: ha ? "started" : undefined,
      };
    });
  const nodes = cluster.nodes.map(({ name, online }) => {
    const figures = may(`/nodes/${name}`, "Sys.Audit") ? cluster.sampleOf(`node/${name}`) : undefined;
    return { id: `node/${name}`, type: "node", node: name, status: online ? "online" : "offline", ...figures };
  });
  const storages = cluster.nodes.flatMap(({ name: node }) =>
    cluster
      .storagesOn(node)
      .filter(({ id }) => may(`/storage/${id}`, "Datastore.Audit"))
      .map(({ id: storage, type: plugintype, shared, content }) => {
        const id = `storage/${node}/${storage}`;
        const fixed = {
          id,
          type: "storage",
          storage,
          node,
          plugintype,
          shared: Number(shared),
          content: content.join(","),
        };
        return { ...fixed, status: "unknown", ...cluster.sampleOf(id) };
      }),
  );
  return type ? { vm: guests, node: nodes, storage: storages }[type] : [...guests, ...nodes, ...storages];
}

/** Returns a free VMID without reserving it. Proxmox sends it as text, although its schema says integer. */
export function nextID(call: Call): string {
  const { guests } = call.cluster;
  const { vmid } = read(call, { vmid: vmidParameter.optional() });
  if (vmid && guests.has(vmid)) throw badParameter("vmid", `VM ${vmid} already exists`);
  let free = vmid ?? 100;
  while (guests.has(free)) free++;
  return `${free}`;
}

export function version({ cluster }: Call): object {
  return { version: cluster.version, release: cluster.version.replace(/\.\d+$/, ""), repoid: "0a1b2c3d" };
}

export function listPools({ cluster, may }: Call): object[] {
  return cluster.pools.filter((pool) => may(`/pool/${pool}`, "Pool.Audit")).map((poolid) => ({ poolid }));
}

export function listBridges(call: Call): object[] {
  read(call, { type: z.enum(["bridge", "any_bridge", "any_local_bridge"]).optional() });
  const { bridges } = call.cluster.node(call.node) as Node;
  const usable = bridges.filter((bridge) => call.may(`/sdn/zones/localnetwork/${bridge}`, "SDN.Use"));
  return usable.map((iface) => ({ iface, type: "bridge", active: 1 }));
}

export function listCpuModels(): object[] {
  return CPU_MODELS.map((name) => ({ name, custom: 0, vendor: "default" }));
}
