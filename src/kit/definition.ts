/** What a provider's author writes: the provider's schemas, its connection, and one function for each call. */
import type * as z from "zod";
import type { Clock } from "../support/clock.js";
import type { Environment } from "../support/http/proxy.js";
import type { Closable } from "../support/pool.js";
import type { Access } from "./access.js";
import type { Audit } from "./audit.js";
import type { Fault } from "./faults.js";
import type { Findings } from "./findings.js";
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
  VariableUse,
} from "./provider.js";
import type { GoDecoding } from "./schema.js";
import type { ListContext } from "./shared-lists.js";

/** What a provider's function gets for a call about a MachineClass. */
export interface ClassContext<Connection, Basics> extends ClassCall {
  /** Take all time from it, so that tests can skip the waits. */
  clock: Clock;
  env: Environment;
  /** What `connect` returned. All calls with the same credentials share it. */
  connection: Connection;
  /** What `basicsSchema` read from the providerSpec, and the MachineClass's namespace. */
  basics: Basics & { namespace: string };
}

/** What a provider's function gets for a call about one Machine. */
export type MachineContext<Connection, Basics> = ClassContext<Connection, Basics> & MachineCall;

/** What the driver needs to know of a provider before it reads a MachineClass. */
export interface ProviderIdentity {
  /** Exactly as in `MachineClass.provider`. In lower case it names the provider in commands and metrics. */
  name: string;
  /**
   * The cloud's ID of a PersistentVolume, from its spec, or undefined if the volume is not this cloud's. MCM waits for
   * these volumes to detach when it drains a node. `inUse` tells whether this process has served a class of the provider.
   */
  volumeID?(pvSpec: Record<string, unknown>, inUse: boolean): string | undefined;
}

/** The schemas of a provider, and the ways in which its cloud differs from the usual. */
export interface ProviderFacts {
  /** The Secret's values as text. The descriptions of both schemas go into `mcm-driver schema` and the reference. */
  secretSchema: z.ZodType;
  /** The Secret's keys whose values the driver removes from every message. `userData` always counts as one. */
  confidentialKeys: readonly string[];
  /** The path of the map in the providerSpec where users may set options named `mcm-driver.*`. */
  tagsPath: readonly string[];
  /** The provider's own `mcm-driver.*` options, by full name. The driver validates them and refuses unknown ones. */
  tagSchemas?: Record<string, z.ZodType>;
  /** False turns the capacity hold off for this provider. Default: true. */
  holdsOnShortage?: boolean;
  /**
   * True if a create does not wait for the machine, and answers Unavailable until it is ready. Otherwise the driver
   * takes that code as a sign that a write may still be on its way. Default: false.
   */
  createReturnsEarly?: boolean;
  /** True if the cloud gives a deleted server's ID to a new one, which a delayed delete could hit. Default: false. */
  reusesIDs?: boolean;
  /** The environment variables from which a call for this class would take an endpoint or a secret. */
  variablesUsed?(input: ClassInput, env: Environment): VariableUse[];
}

/**
 * A provider. Calls for one Machine never overlap. Each can be cut off at any point and sent again, perhaps to a new
 * process, so each looks at the cloud first and then does only what is missing.
 */
export interface ProviderDefinition<Spec, Basics, Credentials, Connection> extends ProviderIdentity, ProviderFacts {
  /** The whole providerSpec. Only a create and `check` need it to be valid. */
  specSchema: z.ZodType<Spec>;
  /** The few fields that status, list and delete need. It ignores the rest, so a broken class can still be deleted. */
  basicsSchema: z.ZodType<Basics>;
  /** For a provider that replaces one written in Go: both schemas then see the providerSpec as Go decodes it. */
  decodesLikeGo?: GoDecoding;
  /** Invalid input that the schemas cannot find. `machineName` is empty when there is no Machine. */
  validate?(input: ClassInput, machineName: string): Fault[];
  /** Returns JSON-like data. It runs for each call, so a rotated credential is used at once. */
  readCredentials(input: ClassInput, basics: Basics, env: Environment): Credentials;
  /** The endpoint and the user that `check` shows. */
  accessOf?(credentials: Credentials, input: ClassInput, env: Environment): Access;
  /** `check` compares it with the class's nodeTemplate. If only the cloud knows the size, use `Findings.size`. */
  sizeOf?(spec: Spec): MachineSize;
  /** For `check`, if guests get other user data than the Secret's. Undefined means that they get none. */
  userDataOf?(spec: Spec, ofSecret: UserData): UserData | undefined;
  /** For `check`: the conflicts of a class with another class in the same files. */
  checkBeside?(spec: Spec, other: Spec, otherName: string): Finding[];
  /** JSON-like data that tells two installations of the cloud apart. Needed if both can have a scope of one name. */
  cloudOf?(credentials: Credentials, basics: Basics): unknown;
  /** Runs once for each set of credentials, and sends nothing yet. `others` are the provider's open connections. */
  connect(runtime: Runtime, credentials: Credentials, others: Connection[]): Connection;

  /** Makes what is missing, and waits until the machine runs. If the cloud is out of capacity, its error says so. */
  createMachine(context: MachineContext<Connection, Basics>, spec: Spec): Promise<MachineInfo>;
  getMachineStatus(context: MachineContext<Connection, Basics>): Promise<MachineStatus>;
  /** Succeeds only when the server and all that was made for it are gone, and again when it is repeated. */
  deleteMachine(context: MachineContext<Connection, Basics>): Promise<DeletionReport>;
  /** What `deleteMachine` would remove. It only reads. */
  previewDeletion(context: MachineContext<Connection, Basics>): Promise<DeletionReport>;
  /** MCM's orphan collector deletes each listed machine that has no Machine object, so list only what is ours. */
  listMachines(context: ListContext<ClassContext<Connection, Basics>>): Promise<Listing>;
  /** Adds to what `mcm-driver audit` learns from the list and the previews. The sidecar never calls it. */
  audit?(context: ListContext<ClassContext<Connection, Basics>>, listing: Listing): Promise<Audit>;
  /** What a Machine without a provider ID has in the cloud. It only reads. Needed if a failed create keeps anything. */
  takeStock?(context: MachineContext<Connection, Basics>): Promise<Stock>;
  /** Deletes those of `parts` that a fresh read shows to be unused, so that another Machine gets the quota. */
  releaseKept?(context: MachineContext<Connection, Basics>, parts: readonly Part[]): Promise<Part[]>;
  /** Tests a valid class against the cloud for `mcm-driver check`. It only reads. */
  check(context: ClassContext<Connection, Basics>, spec: Spec, findings: Findings): Promise<void>;
}

/** Any provider, as the driver sees it. */
export type AnyProviderDefinition = ProviderDefinition<unknown, object, unknown, Closable>;

/**
 * Has TypeScript check a provider and infer its types. Export the result as the module's default. The driver adds
 * validation, connection pooling and shared lists when it loads the module, so those follow the driver's version.
 */
export function defineProvider<Spec, Basics extends object, Credentials, Connection extends Closable>(
  definition: ProviderDefinition<Spec, Basics, Credentials, Connection>,
): ProviderDefinition<Spec, Basics, Credentials, Connection> {
  return definition;
}
