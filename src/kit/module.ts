/** A provider as the driver uses it. `assemble` makes this from a definition, so a provider's author never sees it. */
import type * as z from "zod";
import type { Environment } from "../support/http/proxy.js";
import type { Access } from "./access.js";
import type { Audit } from "./audit.js";
import type { ProviderFacts, ProviderIdentity } from "./definition.js";
import type { Fault } from "./faults.js";
import type { Part } from "./parts.js";
import type {
  ClassCall,
  ClassInput,
  DeletionReport,
  Finding,
  Listing,
  MachineCall,
  MachineInfo,
  MachineSize,
  MachineStatus,
  Runtime,
  Stock,
  UserData,
} from "./provider.js";

/** A provider in the registry. The rest of its code loads when a class first names it. */
export interface ProviderEntry extends ProviderIdentity {
  load(): Promise<ProviderModule>;
}

/** All that is known of a provider without a cloud. */
export interface ProviderModule extends Required<ProviderFacts> {
  specSchema: z.ZodType;
  /** Everything that would make a create fail and that shows without the cloud. The driver calls it first. */
  validate(input: ClassInput, machineName?: string): Fault[];
  /** For `check`: the endpoint and the user. It sends nothing, and throws if the class leaves one of them open. */
  accessOf(input: ClassInput, env: Environment): Access | undefined;
  /** For `check`: the size of a valid class's machines, as far as the class states it. */
  sizeOf(input: ClassInput): MachineSize;
  /** For `check`: what the guests of a valid class get. Undefined when they get none. */
  userDataOf(input: ClassInput): UserData | undefined;
  /** For `check`. The result takes valid classes in turn, and tells how each conflicts with those before it. */
  compareClasses(): (input: ClassInput) => Finding[];
  /** Identifies the installation that a class is in. Two scopes of one name are the same only within one of them. */
  cloudOf(input: ClassInput, env: Environment): string;
  createProvider(runtime: Runtime): Provider;
}

/** The calls of `ProviderDefinition`, which describes them, with the connection and the schemas already applied. */
export interface Provider {
  createMachine(call: MachineCall): Promise<MachineInfo>;
  getMachineStatus(call: MachineCall): Promise<MachineStatus>;
  deleteMachine(call: MachineCall): Promise<DeletionReport>;
  previewDeletion(call: MachineCall): Promise<DeletionReport>;
  listMachines(call: ClassCall): Promise<Listing>;
  /** What `listMachines` gives, and what the provider's audit adds to it. */
  audit(call: ClassCall): Promise<{ listing: Listing; audit: Audit }>;
  takeStock(call: MachineCall): Promise<Stock>;
  releaseKept(call: MachineCall, parts: readonly Part[]): Promise<Part[]>;
  check(call: ClassCall): Promise<Finding[]>;
  /** Ends logins and connections. */
  close(): Promise<void>;
}
