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

/** What the driver can learn from a provider without contacting a cloud. */
export interface ProviderModule extends Required<ProviderFacts> {
  specSchema: z.ZodType;
  /** Finds all invalid input that shows without contacting the cloud. The driver calls it before each create. */
  validate(input: ClassInput, machineName?: string): Fault[];
  /** For `check`: the endpoint and the user. It sends nothing, and throws if the input does not determine both. */
  accessOf(input: ClassInput, env: Environment): Access | undefined;
  /** For `check`: the size of a valid class's machines, as far as the class states it. */
  sizeOf(input: ClassInput): MachineSize;
  /** For `check`: the user data that the machines of a valid class get. Undefined if they get none. */
  userDataOf(input: ClassInput): UserData | undefined;
  /** For `check`. Returns a function that takes valid classes in turn, and reports conflicts with the earlier ones. */
  compareClasses(): (input: ClassInput) => Finding[];
  /** Identifies the cloud installation that a class uses. Scope names are comparable only within one installation. */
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
  /** Returns the result of `listMachines`, and what the provider's `audit` adds to it. */
  audit(call: ClassCall): Promise<{ listing: Listing; audit: Audit }>;
  takeStock(call: MachineCall): Promise<Stock>;
  releaseKept(call: MachineCall, parts: readonly Part[]): Promise<Part[]>;
  check(call: ClassCall): Promise<Finding[]>;
  /** Ends logins and connections. */
  close(): Promise<void>;
}
