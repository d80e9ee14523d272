import type { Cluster, Guest } from "../../src/simulators/proxmox/model.js";

/** Adds running machines that are like a finished one but for name and VMID, with their ISOs, spread over the nodes. */
export function multiply(cluster: Cluster, original: Guest, count: number): void {
  const iso = cluster.volumes.find(({ volid, data }) => data && volid.includes(`-${original.vmid}-`));
  if (!iso) throw new Error("the machine has no ISO");
  for (let index = 1; index <= count; index++) {
    const vmid = original.vmid + index;
    const node = cluster.nodes[index % cluster.nodes.length].name;
    const adapt = (text: string): string =>
      text.replaceAll(String(original.vmid), String(vmid)).replaceAll(original.config.name, `$&-${index}`);
    cluster.addGuest({ ...original, vmid, node, config: JSON.parse(adapt(JSON.stringify(original.config))) });
    cluster.addVolume(node, adapt(iso.volid), iso.bytes, { data: iso.data });
  }
  cluster.sample();
}
