/** Adds to a provider's definition what all providers share: validation, pooled connections and shared lists. */
import type * as z from "zod";
import { fingerprint } from "../support/fingerprint.js";
import type { Environment } from "../support/http/proxy.js";
import { type Closable, createPool } from "../support/pool.js";
import type { Access } from "./access.js";
import type { ClassContext, MachineContext, ProviderDefinition } from "./definition.js";
import type { Fault } from "./faults.js";
import { FindingList } from "./findings.js";
import type { Provider, ProviderModule } from "./module.js";
import type {
  ClassCall,
  ClassInput,
  Finding,
  MachineCall,
  MachineSize,
  Runtime,
  Stock,
  UserData,
  VariableUse,
} from "./provider.js";
import { asGoDecodes, faultsOf, parseOrRefuse, secretText } from "./schema.js";
import { SharedLists } from "./shared-lists.js";

export function assemble<Spec, Basics extends object, Credentials, Connection extends Closable>(
  definition: ProviderDefinition<Spec, Basics, Credentials, Connection>,
): ProviderModule {
  const { specSchema, secretSchema, confidentialKeys, tagsPath } = definition;
  const { tagSchemas = {}, holdsOnShortage = true, createReturnsEarly = false, reusesIDs = false } = definition;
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
        const findings = new FindingList(call.signal);
        await inContext(call, (context) => definition.check(context, read(specSchema, call), findings));
        return findings.all;
      },
      close: (): Promise<void> => connections.close(),
    };
  }

  return {
    specSchema,
    secretSchema,
    confidentialKeys,
    tagsPath,
    tagSchemas,
    holdsOnShortage,
    createReturnsEarly,
    reusesIDs,
    variablesUsed: (input: ClassInput, env: Environment): VariableUse[] => definition.variablesUsed?.(input, env) ?? [],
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
