/** Finds and reads VMs. Concurrent reads share one request. */
import { DriverError, type Runtime } from "../../../kit/index.js";
import { VimError } from "../errors.js";
import type { Attributes } from "./attributes.js";
import { createReader, type ManagedObject, type Reader, retrieve, retrieveSome } from "./properties.js";
import type { Session } from "./session.js";
import type { Element, Fields, Ref } from "./xml.js";

/** The driver's own extraConfig keys. They are outside `guestinfo`, so a guest can neither read nor forge them. */
export const MARK_PREFIX = "mcm-driver.";
const MARKS = ["cluster", "role", "namespace", "machine", "instance", "id-prefix", "disks", "configured"] as const;
export type Marks = Partial<Record<(typeof MARKS)[number], string | undefined>>;

/** The ownership marks are requested one by one, because all of extraConfig would include every VM's user data. */
const SUMMARY_PATHS = [
  "name",
  "config.uuid",
  "summary.config.uuid",
  "config.instanceUuid",
  "config.files.vmPathName",
  "config.template",
  "customValue",
  "resourcePool",
  "runtime.powerState",
  ...MARKS.map(markPath),
];
const DETAIL_PATHS = [
  ...SUMMARY_PATHS,
  "parent",
  "config.version",
  "config.hardware.device",
  "runtime.connectionState",
  "runtime.host",
  "datastore",
  "guest.ipAddress",
  "rootSnapshot",
  "recentTask",
];

export interface VmSummary {
  ref: Ref;
  name: string;
  /** The BIOS UUID. */
  uuid: string;
  /** Unique within a vCenter, so a copy of the VM has another one. */
  instanceUuid: string;
  /** Such as `[ds] name/name.vmx`. */
  vmxPath: string;
  /** False while vCenter is still creating the VM or cannot reach its files. The ownership marks are unknown then. */
  readable: boolean;
  template: boolean;
  poolID: string | undefined;
  powerState: string;
  marks: Marks;
  attributes: ReadonlyMap<string, string>;
}

export interface Vm extends VmSummary {
  /** Such as `vmx-15`. */
  version: string;
  folderID: string | undefined;
  hostID: string | undefined;
  /** Every datastore with a file of the VM. A host needs access to all of them to run it. */
  datastoreIDs: string[];
  devices: Element[];
  connectionState: string;
  ipAddress: string;
  hasSnapshot: boolean;
  recentTasks: Ref[];
}

export class Vms {
  readonly #session: Session;
  readonly #attributes: Attributes;
  readonly #read: Reader;

  constructor(runtime: Runtime, session: Session, attributes: Attributes) {
    this.#session = session;
    this.#attributes = attributes;
    this.#read = createReader(runtime, session, { action: "read a VM", type: "VirtualMachine", paths: DETAIL_PATHS });
  }

  /** Undefined when the VM no longer exists. */
  async read({ id }: Ref, signal: AbortSignal): Promise<Vm | undefined> {
    const vm = await this.#read(id, signal);
    if (!vm) return undefined;
    return {
      ...summaryOf(vm, await this.#attributes.names(attributeKeys(vm), signal)),
      version: vm.text("config.version"),
      folderID: vm.get("parent")?.ref?.id,
      hostID: vm.get("runtime.host")?.ref?.id,
      datastoreIDs: vm.list("datastore").map(({ text }) => text),
      devices: vm.list("config.hardware.device"),
      connectionState: vm.text("runtime.connectionState"),
      ipAddress: vm.text("guest.ipAddress"),
      hasSnapshot: vm.list("rootSnapshot").length > 0,
      recentTasks: vm.list("recentTask").flatMap((task) => task.ref ?? []),
    };
  }

  async byName(entity: Ref, name: string, signal: AbortSignal): Promise<Vm | undefined> {
    return (await this.#search("FindChild", { entity, name }, name, signal))[0];
  }

  /** Finds VMs by BIOS UUID. There can be several, if a VM's files were copied and registered again. */
  byUuid(uuid: string, signal: AbortSignal): Promise<Vm[]> {
    return this.#search("FindAllByUuid", { uuid, vmSearch: true, instanceUuid: false }, uuid, signal);
  }

  /** Whether vCenter's events show that anybody has powered the VM on. */
  async wasPoweredOn(entity: Ref, signal: AbortSignal): Promise<boolean> {
    const filter = { entity: { entity, recursion: "self" }, eventTypeId: ["VmPoweredOnEvent", "DrsVmPoweredOnEvent"] };
    const call = { action: "read a VM's events", method: "QueryEvents", args: { filter }, repeatable: true };
    return (await this.#session.call({ ...call, on: "eventManager" }, signal)).length > 0;
  }

  /**
   * Returns creation times by VM ID. vCenter records none before version 6.7, and reports 1970 for a VM from that time.
   */
  async creationTimes(vms: VmSummary[], signal: AbortSignal): Promise<Map<string, number | undefined>> {
    const paths = { VirtualMachine: ["config.createDate"] };
    const query = { action: "read when the VMs were made", from: vms.map(({ ref }) => ref), paths };
    try {
      const found = vms.length > 0 ? await retrieve(this.#session, query, signal) : [];
      return new Map(found.map((vm) => [vm.ref.id, Date.parse(vm.text("config.createDate")) || undefined]));
    } catch (caught) {
      if (VimError.is(caught, "InvalidProperty")) return new Map();
      throw caught;
    }
  }

  /** Returns the wanted VMs that are directly in the folder. The others are dropped page by page, to save memory. */
  async inFolder(folder: Ref, isWanted: (vm: VmSummary) => boolean, signal: AbortSignal): Promise<VmSummary[]> {
    const action = "list the VMs";
    // Also read the folder's name. If it comes back, a result without VMs means an empty folder, and not an expired
    // session.
    const paths = { Folder: ["name"], VirtualMachine: SUMMARY_PATHS };
    const query = { action, from: [folder], paths, follow: [["Folder", "childEntity"] as const], once: true };
    let hasFolder = false;
    const pick = async (page: ManagedObject[]): Promise<VmSummary[]> => {
      hasFolder ||= page.some(({ ref }) => ref.id === folder.id);
      const vms = page.filter(({ ref }) => ref.type === "VirtualMachine");
      const names = await this.#attributes.names(vms.flatMap(attributeKeys), signal);
      return vms.map((vm) => summaryOf(vm, names)).filter(isWanted);
    };
    const wanted = await retrieveSome(this.#session, query, pick, signal);
    if (!hasFolder) throw new DriverError("FailedPrecondition", `could not ${action}: their folder is gone`);
    return wanted;
  }

  async #search(method: string, args: Fields, what: string, signal: AbortSignal): Promise<Vm[]> {
    const action = `look for the VM ${what}`;
    const found = await this.#session.call({ action, on: "searchIndex", method, args, repeatable: true }, signal);
    const refs = found.flatMap(({ ref }) => (ref?.type === "VirtualMachine" ? ref : []));
    return (await Promise.all(refs.map((ref) => this.read(ref, signal)))).flatMap((vm) => vm ?? []);
  }
}

export function describeVm({ name, ref }: VmSummary): string {
  return `the VM ${name} (${ref.id})`;
}

function summaryOf(vm: ManagedObject, names: ReadonlyMap<string, string>): VmSummary {
  const attributes = vm.list("customValue").flatMap((one): [string, string][] => {
    const name = names.get(one.at("key")?.text ?? "");
    return name === undefined ? [] : [[name, one.at("value")?.text ?? ""]];
  });
  return {
    ref: vm.ref,
    name: vm.text("name"),
    uuid: vm.text("config.uuid") || vm.text("summary.config.uuid"),
    instanceUuid: vm.text("config.instanceUuid"),
    vmxPath: vm.text("config.files.vmPathName"),
    readable: vm.text("config.uuid") !== "",
    template: vm.text("config.template") === "true",
    poolID: vm.get("resourcePool")?.ref?.id,
    powerState: vm.text("runtime.powerState"),
    marks: Object.fromEntries(MARKS.map((mark) => [mark, vm.get(markPath(mark))?.at("value")?.text])),
    attributes: new Map(attributes),
  };
}

function attributeKeys(vm: ManagedObject): string[] {
  return vm.list("customValue").map((one) => one.at("key")?.text ?? "");
}

function markPath(mark: string): string {
  return `config.extraConfig["${MARK_PREFIX}${mark}"]`;
}
