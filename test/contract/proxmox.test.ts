/** No real Proxmox runs here, so each request of the provider and each answer of the simulator meets the official schema. */
import { expect, it } from "vitest";
import { addTemplate } from "../../src/simulators/proxmox/sample.js";
import { MINUTE } from "../../src/support/clock.js";
import { GIB } from "../../src/support/units.js";
import { type Rig, startRig } from "../proxmox/rig.js";
import { loadEndpoints, route, violations } from "./proxmox-schema.js";

const endpoints = loadEndpoints();
const isWhole = "GET /cluster/options" in endpoints;

/** Endpoints that an excerpt of the schema may lack. The whole schema must describe them. */
const BEYOND_EXCERPT = [
  "DELETE /cluster/ha/resources/{sid}",
  "GET /cluster/mapping/pci",
  "GET /cluster/options",
  "GET /nodes/{node}/capabilities/qemu/cpu",
  "GET /nodes/{node}/network",
  "POST /cluster/ha/resources",
];

/**
 * Here the schema differs from the real server, which the simulator follows. pve-manager returns a PCI mapping as it
 * is stored, and its description is optional there (PVE::Mapping::PCI of pve-guest-common).
 */
const SCHEMA_ERRORS = ["answer to GET /cluster/mapping/pci[].description: is missing"];

const USED = [
  "DELETE /nodes/{node}/qemu/{vmid}",
  "DELETE /nodes/{node}/storage/{storage}/content/{volume}",
  "GET /access/permissions",
  "GET /cluster/nextid",
  "GET /cluster/resources",
  "GET /nodes/{node}/qemu/{vmid}/agent/network-get-interfaces",
  "GET /nodes/{node}/qemu/{vmid}/config",
  "GET /nodes/{node}/qemu/{vmid}/status/current",
  "GET /nodes/{node}/storage/{storage}/content",
  "GET /nodes/{node}/tasks",
  "GET /nodes/{node}/tasks/{upid}/log",
  "GET /nodes/{node}/tasks/{upid}/status",
  "GET /pools",
  "GET /version",
  "POST /access/ticket",
  "POST /nodes/{node}/qemu/{vmid}/clone",
  "POST /nodes/{node}/qemu/{vmid}/config",
  "POST /nodes/{node}/qemu/{vmid}/migrate",
  "POST /nodes/{node}/qemu/{vmid}/status/start",
  "POST /nodes/{node}/qemu/{vmid}/status/stop",
  "POST /nodes/{node}/storage/{storage}/upload",
  "PUT /nodes/{node}/qemu/{vmid}/config",
  "PUT /nodes/{node}/qemu/{vmid}/resize",
];

/** Read by the platform's own parsers, and not by the simulator's. */
async function parametersOf(request: Request) {
  const type = request.headers.get("content-type") ?? "";
  if (type === "application/json") return request.json();
  if (!type.startsWith("multipart/")) return Object.fromEntries(new URL(request.url).searchParams);
  return Object.fromEntries([...(await request.formData())].map(([key, value]) => [key, value.name ?? value]));
}

/** Takes every path that sends a request, with every field of the providerSpec. */
async function exercise({ create, status, list, remove, check, classWith, ...rig }: Rig) {
  const { simulator, cluster, access, clock, sample } = rig;
  access.acl["/sdn"] = ["SDN.Use"];
  Object.assign(rig.template(), { protection: "1", memory: "16384", balloon: "8192", vcpus: "1" });
  const full = classWith({
    template: { id: 9000 },
    sockets: 2,
    cpuType: "host",
    instanceType: "m1.large",
    clone: { full: true, storage: "ceph", format: "raw" },
    rootDisk: { device: "scsi0", sizeGiB: 30 },
    networks: [
      { bridge: "vmbr0", vlan: 10, mtu: 1400, firewall: true },
      { bridge: "vmbr1", model: "e1000" },
    ],
    providerIDFormat: "uuid",
  });
  const { username, password } = access;
  const linked = {
    ...classWith({ clone: { full: false } }),
    secret: { url: simulator.url, username, password, userData: "{}" },
  };
  access.acl["/"] = ["Sys.Console", "Mapping.Use"];
  cluster().storages.push({ id: "nfs", type: "nfs", shared: true, content: ["iso"], totalBytes: GIB });
  access.acl["/storage/nfs"] = access.acl["/storage/mcm-iso"];
  cluster().pciMappings.gpu = [{ node: "pve2", path: "0000:01:00" }];
  // Its disk is not on SCSI, so the VM gets a controller for the others.
  const { config } = addTemplate(
    cluster(),
    { vmid: 9001, node: "pve1", storage: "ceph" },
    { name: "q35", machine: "q35" },
  );
  Object.assign(config, { virtio0: config.scsi0, boot: "order=virtio0", scsihw: "lsi" });
  delete config.scsi0;
  access.acl["/vms/9001"] = access.acl["/vms/9000"];
  cluster().sample();
  const equipped = classWith({
    template: { id: 9001 },
    dataDisks: [{ sizeGiB: 10, storage: "ceph", format: "raw", backup: false }],
    networks: [
      {
        bridge: "vmbr0",
        queues: 4,
        ipv4: { start: "10.0.0.20", end: "10.0.0.21", prefixLength: 24 },
        ipv6: { start: "fd00::20", end: "fd00::21", prefixLength: 64 },
      },
    ],
    vmidRange: { start: 600, end: 601 },
    pciDevices: [{ mapping: "gpu", pcie: true }],
    isoStorage: "nfs",
    startOnBoot: true,
    ha: true,
    vmTags: ["team-a"],
  });
  await check(full);
  await check(equipped);
  const machines = await Promise.all([
    create("a", full),
    create("b", full),
    create("c", full),
    create("d", full),
    create("e", linked),
    create("f", equipped),
  ]);
  clock.advance(MINUTE);
  await status("a");

  simulator.setCapacity("full");
  await expect(create("kept")).rejects.toMatchObject({ code: "ResourceExhausted" });
  simulator.setCapacity("free");
  const home = rig.node(rig.vm("kept").node);
  home.hostBytes = home.memoryBytes;
  cluster().sample();
  cluster().addGuest({ vmid: 500, node: "pve1", config: { lock: "clone" } });
  await rig.newDriver().create("kept", { ...sample, secret: { ...sample.secret, userData: "renewed" } });
  await create("next", classWith({ vmidRange: { start: 500, end: 501 } }));

  rig.removeByHand(rig.vm("b"));
  await list();
  await Promise.all(machines.map(({ nodeName, providerId }) => remove(nodeName, providerId)));
}

it("every request and every answer fits the schema", async () => {
  const rig = await startRig();
  const [faults, used, unknown] = [new Set<string>(), new Set<string>(), new Set<string>()];
  rig.simulator.intercept(async (request, pass) => {
    const path = new URL(request.url).pathname.replace("/api2/json", "");
    const parameters = await parametersOf(request.clone());
    const response = await pass();
    const match = route(endpoints, request.method, path);
    if (!match) {
      unknown.add(`${request.method} ${path.replace(/pve\d/, "{node}").replace(/vm%3A\d+/, "{sid}")}`);
      return response;
    }
    const { key, variables } = match;
    const { parameters: accepted, returns } = endpoints[key];
    const found = violations({ ...accepted, type: "object" }, { ...parameters, ...variables }, key, true);
    if (response.ok) {
      used.add(key);
      found.push(...violations(returns, (await response.clone().json()).data, `answer to ${key}`, false));
    }
    for (const fault of found) faults.add(fault);
    return response;
  });
  await exercise(rig);
  expect([...faults]).toEqual(isWhole ? SCHEMA_ERRORS : []);
  expect([...used].sort()).toEqual([...USED, ...(isWhole ? BEYOND_EXCERPT : [])].sort());
  expect([...unknown].sort()).toEqual(isWhole ? [] : BEYOND_EXCERPT);
});

it.each([
  [{ memroy: "512" }, "is not in the schema"],
  [{ protection: true }, "is no boolean"],
  [{ cores: 0 }, "is out of bounds"],
  [{ tags: "a/b" }, "is no pve-tag-list"],
  [{ net0: "virtio,bridge=vmbr0,vlan=10" }, "net0.vlan: is not in the schema"],
  [{ scsi1: "ceph:10,discard=yes" }, "is not in the enum"],
  [{ hostpci0: "mapping=gpu,pci=1" }, "is no pve-qm-hostpci"],
  [{ ide2: "iso:iso/a.iso,media=dvd" }, "is not in the enum"],
])("the check itself refuses %j", (parameters, why) => {
  const schema = endpoints["PUT /nodes/{node}/qemu/{vmid}/config"].parameters;
  expect(violations(schema, { node: "pve1", vmid: 100, ...parameters }, "", true)).toEqual([
    expect.stringContaining(why),
  ]);
});
