/** govmomi's simulator behind the conformance suite. Each case has a server of its own. */

import { expect } from "vitest";
import type {
  Backend,
  CloudObject,
  CloudRequest,
  Harness,
  HarnessOptions,
  ShortageCause,
  TestClass,
} from "../../src/conformance/harness.js";
import { type Rig, withRig } from "../../src/conformance/rig.js";
import vsphere from "../../src/providers/vsphere/module.js";
import { classFor, PASSWORD, type Server, startServer, TAGS, type Vm } from "./server.js";

export interface VsphereHarness extends Harness {
  server: Server;
  /** The good class with some fields changed. Undefined removes one. */
  classWith(spec: object, secret?: Record<string, string>): TestClass;
  vms(): Promise<Vm[]>;
}

export function methodOf({ body }: CloudRequest) {
  return /Body><(\w+)/.exec(body)?.[1] ?? "";
}

/** The state's count of a method's calls. */
export async function callsOf({ server }: VsphereHarness, method: string) {
  return (await server.control("state", {})).calls[method] ?? 0;
}

/** A test on a rig of its own, which fails too if anything is left over or a secret has shown. */
export function onRig(run: (rig: Rig<VsphereHarness>) => Promise<void>) {
  return () => withRig(vsphereBackend, run);
}

/** Asserts that exactly these VMs are left, and lets them stay. */
export async function expectLeft(rig: Rig<VsphereHarness>, ...names: string[]) {
  expect((await rig.harness.vms()).map(({ name }) => name).sort()).toEqual(names);
  rig.spare(await rig.resources());
  rig.calls.attempted.clear();
}

function fullDatastore(when: string, knob: string, reason: RegExp, kept: string[]): ShortageCause {
  const cause = ({ server }: VsphereHarness) => server.control("knobs", { knobs: { [knob]: true } });
  return { title: `datastore space ${when}`, cause, reason, resource: "storage", scope: /^datastore LocalDS_0$/, kept };
}

export const vsphereBackend = {
  name: "govmomi's vCenter simulator",
  provider: vsphere,
  // The server ends a task before it answers, unless a knob holds it, so no wait takes real time.
  kind: "embedded",
  lacks: {
    leftovers: "a machine is one VM, made in one call",
    requestIDs: "vCenter's faults carry none",
    plantDuplicate: "vCenter allows a name once in a folder",
  },
  parts: ["vm"],
  keptInShortage: ["vm"],
  shortageReason: /InsufficientMemoryResourcesFault/,
  shortages: [
    fullDatastore("at the clone", "noSpace", /NoDiskSpace/, []),
    fullDatastore("on vSAN", "vsanFull", /CannotCreateFile/, []),
    fullDatastore("at power-on", "noSwapSpace", /GenericVmConfigFault/, ["vm"]),
  ],
  classify(request) {
    const method = methodOf(request);
    if (method === "Login") return "login";
    return /^(Retrieve|Continue|Cancel|Find|Get|Has|Place|Recommend|Query|Logout)/.test(method) ? "read" : "write";
  },
  refusal: (_request, reason) => ({
    status: 500,
    headers: { "content-type": "text/xml" },
    body: `<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/"
      xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><soapenv:Body><soapenv:Fault>
      <faultcode>ServerFaultCode</faultcode>
      <faultstring>${reason.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</faultstring>
      <detail><InvalidArgumentFault xmlns="urn:vim25" xsi:type="InvalidArgument"/></detail>
      </soapenv:Fault></soapenv:Body></soapenv:Envelope>`,
  }),
  start,
} satisfies Backend;

async function start({ expose }: HarnessOptions): Promise<VsphereHarness> {
  const server = await startServer();
  const { control } = server;
  const machineClass = classFor(await expose(server.url));
  const classWith = (spec: object, secret = {}) => ({
    ...machineClass,
    providerSpec: { ...machineClass.providerSpec, ...spec },
    secret: { ...machineClass.secret, ...secret },
  });
  const named = [
    "templateVM",
    "computeCluster",
    "hostSystem",
    "datastore",
    "datastoreCluster",
    "network",
    "customization",
  ];

  return {
    server,
    classWith,
    machineClass,
    invalidSpec: { ...machineClass.providerSpec, network: undefined, numCpus: "many" },
    confidential: [PASSWORD],
    otherCluster: {
      ...classWith({ folder: "other", tags: { ...TAGS, "mcm.gardener.cloud/cluster": "shoot--dev--two" } }),
      namespace: "shoot--dev--two",
    },
    otherPlace: classWith({ folder: "other" }),
    unresolvable: named.map((field) => ({
      machineClass: classWith({ [field]: `no-such-${field}` }),
      absentName: `no-such-${field}`,
      code: "InvalidArgument",
    })),
    wrongCredentials: classWith({}, { vspherePassword: "not-the-password" }),

    vms: async () => (await control("state", {})).vms,
    async resources() {
      const { vms, volumes } = await control("state", {});
      return [...vms.map(resourceOf), ...volumes.map((id) => ({ kind: "volume", id, machine: "", state: {} }))];
    },
    setCapacity: async (state) => void (await control("knobs", { knobs: { noMemory: state === "full" } })),
    removeServer: async ({ id }) => void (await control("remove", { vm: id })),
    expireLogins: async () => void (await control("end-logins", {})),
    stall: async () => void (await control("knobs", { knobs: { holdClones: true } })),
    plantStranger: async (name) => void (await control("plant", { names: [name] })),
    attachPersistentVolume: async ({ id }) =>
      (await control("attach", { vm: id, firstClass: true })).volumes.at(-1) as string,
    attachForeignDisk: async ({ id }) => (await control("attach", { vm: id, inside: true })).volumes.at(-1) as string,
    plantCopy: async ({ id }, name) => void (await control("copy", { vm: id, name, folder: "other" })),
    rename: async ({ id }, name) => void (await control("rename", { vm: id, name })),
    close: server.close,
  };
}

function resourceOf(vm: Vm): CloudObject {
  const finished = vm.powerState === "poweredOn";
  return { kind: "vm", id: vm.id, machine: vm.name, providerID: `vsphere://lab/${vm.uuid}`, finished, state: vm };
}
