/** Makes a provider's module from what is particular to its cloud. */
import type * as z from "zod";
import type { Clock } from "../support/clock.js";
import { fingerprint } from "../support/fingerprint.js";
import type { Environment } from "../support/http/proxy.js";
import { type Closable, createPool } from "../support/pool.js";
import type { Access } from "./access.js";
import type { Audit } from "./audit.js";
import type { Fault } from "./faults.js";
import { Findings } from "./findings.js";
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
  Provider,
  ProviderModule,
  Runtime,
  Stock,
  UserData,
} from "./provider.js";
import { asGoDecodes, faultsOf, type GoDecoding, parseOrRefuse, secretText } from "./schema.js";
import { type ListContext, SharedLists } from "./shared-lists.js";

/** A call, with all that its steps need. */
export interface ClassContext<Connection, Basics> extends ClassCall {
  clock: Clock;
  env: Environment;
  /** What all calls with the same credentials share: the login, the sockets, the look-ups and the polls. */
  connection: Connection;
  /** The little of a class that status, list and delete need, so that one which no longer validates blocks none. */
  basics: Basics & { namespace: string };
}

export type MachineContext<Connection, Basics> = ClassContext<Connection, Basics> & MachineCall;

type Facts = Pick<ProviderModule, "secretSchema" | "confidentialKeys" | "tagsPath" | "variablesUsed"> &
  Partial<Pick<ProviderModule, "tagSchemas" | "holdsOnShortage" | "createReturnsEarly" | "reusesIDs">>;

/** The calls are those of `Provider`. By default a provider has no tags of its own, holds, waits in a create, and has unique IDs. */
export interface ProviderDefinition<Spec, Basics, Credentials, Connection> extends Facts {
  specSchema: z.ZodType<Spec>;
  basicsSchema: z.ZodType<Basics>;
  /** Both schemas see the providerSpec as Go's lenient decoder would. */
  decodesLikeGo?: GoDecoding;
  /** The faults that no schema finds. Without a Machine, its name is empty. */
  validate?(input: ClassInput, machineName: string): Fault[];
  /** JSON-like data. It is read for each call, so a rotated credential is used at once. */
  readCredentials(input: ClassInput, basics: Basics, env: Environment): Credentials;
  /** Without it, `check` names no endpoint and no login. */
  accessOf?(credentials: Credentials, input: ClassInput, env: Environment): Access;
  /** `check` holds the class's nodeTemplate against it. A size that only the cloud knows goes to `Findings.size`. */
  sizeOf?(spec: Spec): MachineSize;
  /** For a class whose guests get something else than the Secret's user data as it is. */
  userDataOf?(spec: Spec, ofSecret: UserData): UserData | undefined;
  /** What `check` finds wrong with a class because of another that it is given. */
  checkBeside?(spec: Spec, other: Spec, otherName: string): Finding[];
  /** JSON-like data that tells two clouds apart. Scopes that are made of unique IDs need none. */
  cloudOf?(credentials: Credentials, basics: Basics): unknown;
  /** Sends nothing yet. `others` are the provider's open connections. */
  connect(runtime: Runtime, credentials: Credentials, others: Connection[]): Connection;

  createMachine(context: MachineContext<Connection, Basics>, spec: Spec): Promise<MachineInfo>;
  getMachineStatus(context: MachineContext<Connection, Basics>): Promise<MachineStatus>;
  deleteMachine(context: MachineContext<Connection, Basics>): Promise<DeletionReport>;
  previewDeletion(context: MachineContext<Connection, Basics>): Promise<DeletionReport>;
  listMachines(context: ListContext<ClassContext<Connection, Basics>>): Promise<Listing>;
  /** Without it, `mcm-driver audit` goes by the list and the previews alone. */
  audit?(context: ListContext<ClassContext<Connection, Basics>>, listing: Listing): Promise<Audit>;
  /** These two are for a provider whose refused create keeps something. */
  takeStock?(context: MachineContext<Connection, Basics>): Promise<Stock>;
  releaseKept?(context: MachineContext<Connection, Basics>, parts: readonly Part[]): Promise<Part[]>;
  check(context: ClassContext<Connection, Basics>, spec: Spec, findings: Findings): Promise<void>;
}

export function defineProvider<Spec, Basics extends object, Credentials, Connection extends Closable>(
  definition: ProviderDefinition<Spec, Basics, Credentials, Connection>,
): ProviderModule {
  const { specSchema, secretSchema, tagSchemas = {}, holdsOnShortage = true, createReturnsEarly = false } = definition;
  const decoded = ({ spec }: ClassInput): unknown =>
    definition.decodesLikeGo ? asGoDecodes(specSchema, spec, definition.decodesLikeGo) : spec;
  const read = <T>(schema: z.ZodType<T>, input: ClassInput): T =>
    parseOrRefuse(schema, decoded(input), ["providerSpec"]);

  async function stockByStatus(context: MachineContext<Connection, Basics>): Promise<Stock> {
    return { hasServer: (await definition.getMachineStatus(context)).state !== "absent", kept: [] };
  }

  function createProvider(runtime: Runtime): Provider {
    const { clock, env } = runtime;
    const connections = createPool<Connection>(clock);
    const lists = new SharedLists(clock);

    async function inContext<Call extends ClassCall, T>(
      call: Call,
      work: (context: Call & ClassContext<Connection, Basics>, account: string) => Promise<T>,
    ): Promise<T> {
      const basics = { ...read(definition.basicsSchema, call), namespace: call.machineClass.namespace };
      const credentials = definition.readCredentials(call, basics, env);
      const account = fingerprint(credentials);
      const open = (others: Connection[]): Connection => definition.connect(runtime, credentials, others);
      return connections.use(account, open, (connection) => work({ ...call, clock, env, basics, connection }, account));
    }

    function writing<T>(
      call: MachineCall,
      work: (context: MachineContext<Connection, Basics>) => Promise<T>,
    ): Promise<T> {
      return lists.aroundWrite(() => inContext(call, work));
    }

    return {
      createMachine: (call) => writing(call, (context) => definition.createMachine(context, read(specSchema, call))),
      getMachineStatus: (call) => inContext(call, (context) => definition.getMachineStatus(context)),
      deleteMachine: (call) => writing(call, (context) => definition.deleteMachine(context)),
      previewDeletion: (call) => inContext(call, (context) => definition.previewDeletion(context)),
      listMachines: (call) =>
        inContext(call, (context, account) => definition.listMachines(lists.lend(context, account))),
      audit: (call) =>
        inContext(call, async (context, account) => {
          const lent = lists.lend(context, account);
          const listing = await definition.listMachines(lent);
          return { listing, audit: (await definition.audit?.(lent, listing)) ?? { parts: [] } };
        }),
      takeStock: (call) => inContext(call, (context) => (definition.takeStock ?? stockByStatus)(context)),
      releaseKept: (call, parts) => writing(call, async (context) => definition.releaseKept?.(context, parts) ?? []),
      async check(call: ClassCall): Promise<Finding[]> {
        const findings = new Findings(call.signal);
        await inContext(call, (context) => definition.check(context, read(specSchema, call), findings));
        return findings.all;
      },
      close: (): Promise<void> => connections.close(),
    };
  }

  return {
    ...definition,
    tagSchemas,
    holdsOnShortage,
    createReturnsEarly,
    reusesIDs: definition.reusesIDs ?? false,
    validate: (input: ClassInput, machineName = ""): Fault[] => [
      ...faultsOf(specSchema, decoded(input), ["providerSpec"]),
      ...faultsOf(secretSchema, secretText(input.secret), ["secret"]),
      ...(definition.validate?.(input, machineName) ?? []),
    ],
    accessOf: (input: ClassInput, env: Environment): Access | undefined =>
      definition.accessOf?.(definition.readCredentials(input, read(definition.basicsSchema, input), env), input, env),
    sizeOf: (input: ClassInput): MachineSize => definition.sizeOf?.(read(specSchema, input)) ?? {},
    userDataOf(input: ClassInput): UserData | undefined {
      const ofSecret = { path: ["secret", "userData"], bytes: input.secret.userData ?? Buffer.alloc(0) };
      return definition.userDataOf ? definition.userDataOf(read(specSchema, input), ofSecret) : ofSecret;
    },
    compareClasses(): (input: ClassInput) => Finding[] {
      const { checkBeside } = definition;
      if (!checkBeside) return () => [];
      const earlier: [Spec, string][] = [];
      return (input: ClassInput): Finding[] => {
        const spec = read(specSchema, input);
        const findings = earlier.flatMap(([other, name]) => checkBeside(spec, other, name));
        earlier.push([spec, input.machineClass.name]);
        return findings;
      };
    },
    cloudOf(input: ClassInput, env: Environment): string {
      if (!definition.cloudOf) return "";
      const basics = read(definition.basicsSchema, input);
      return fingerprint(definition.cloudOf(definition.readCredentials(input, basics, env), basics));
    },
    createProvider,
  };
}
