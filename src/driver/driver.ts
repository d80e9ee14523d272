import type { Logger } from "pino";
import { type Clock, SECOND, systemClock } from "../support/clock.js";
import { createHttpClient } from "../support/http/client.js";
import type { Environment } from "../support/http/proxy.js";
import { createTransport } from "../support/http/transport.js";
import type { TlsOptions, Transport } from "../support/http/types.js";
import { isRecord, parseJson } from "../support/json.js";
import { createController, withSignals } from "../support/signals.js";
import type { DriverApi } from "./api.js";
import { type Backend, Backends } from "./backends.js";
import { DriverError } from "./errors.js";
import type * as pb from "./generated/mcm/driver/v1/driver.js";
import { CapacityHold } from "./hold.js";
import { type ClassRequest, readClass } from "./input.js";
import { type MachineJob, Machines } from "./machines.js";
import { safeMessage, wordedForGardener } from "./message.js";
import { createMetrics, type Operation } from "./metrics.js";
import { DEFAULT_PERIOD_MS } from "./period.js";
import type {
  ClassCall,
  DeletionReport,
  Finding,
  Listing,
  MachineInfo,
  ProviderEntry,
  VariableUse,
} from "./provider.js";
import { UnprovenParts } from "./unproven.js";
import { invalidInput } from "./validation.js";

export interface DriverOptions {
  providers: readonly ProviderEntry[];
  log: Logger;
  /** Proxy and certificate variables, and those of providers. Default: the process's. */
  env?: Environment;
  /** The retry period of classes without the tag. Default 10 minutes. */
  periodMs?: number;
  clock?: Clock;
  /** Default: real connections. */
  connect?: (tls: TlsOptions, env: Environment) => Transport;
  /** Hears each step of a running call, for a progress display. */
  onProgress?: (machineName: string, step: string) => void;
  /** Hears of the variables that a call is about to take an endpoint or a secret from. It may throw to refuse the call. */
  onVariables?: (uses: VariableUse[]) => void;
}

export interface Driver extends DriverApi {
  /** Proves a valid class against its cloud, with reads only. */
  checkClass(request: ClassRequest, signal?: AbortSignal): Promise<Finding[]>;
}

interface MachineRequest extends ClassRequest {
  machine?: pb.Machine | undefined;
}

export function createDriver(options: DriverOptions): Driver {
  const { env = process.env, periodMs = DEFAULT_PERIOD_MS, clock = systemClock, connect = createTransport } = options;
  const shutdown = createController();
  const hold = new CapacityHold(clock);
  const unproven = new UnprovenParts(clock);
  const metrics = createMetrics({ heldClasses: () => hold.heldProviders(), unprovenParts: () => unproven.providers() });
  const machines = new Machines({ clock, hold, metrics, periodMs, shutdown: shutdown.signal });
  const backends = new Backends(options.providers, (id) => ({
    clock,
    env,
    log: options.log.child({ provider: id }),
    signal: shutdown.signal,
    createHttpClient: (tls) =>
      createHttpClient({ transport: connect(tls, env), clock, observe: (one) => metrics.cloudRequest(id, one) }),
  }));

  /** Every call that takes a class passes here: one place logs, measures, and makes its error safe. */
  async function serve<T>(
    operation: Operation | "check" | "preview",
    request: MachineRequest,
    callerSignal: AbortSignal | undefined,
    work: (backend: Backend, call: ClassCall) => Promise<T>,
  ): Promise<T> {
    const began = clock.now();
    const log = options.log.child({ operation, class: request.machineClass?.name, machine: request.machine?.name });
    let backend: Backend | undefined;
    let failure: DriverError | undefined;
    try {
      return await withSignals([shutdown.signal, callerSignal], async ({ signal }) => {
        signal.throwIfAborted();
        backend = await backends.get(request.machineClass?.provider ?? "");
        const input = readClass(request);
        const uses = (backend.module.variablesUsed?.(input, env) ?? []).filter(
          ({ gives }) => gives !== "guest's password" || operation === "create_machine",
        );
        if (uses.length > 0) options.onVariables?.(uses);
        return work(backend, { ...input, signal, log });
      });
    } catch (caught) {
      const { code, message } = DriverError.from(caught);
      failure = new DriverError(code, wordedForGardener(code, safeMessage(message, secretsOf(backend, request))));
      throw failure;
    } finally {
      const seconds = (clock.now() - began) / SECOND;
      if (operation !== "check" && operation !== "preview")
        metrics.call(backend?.id ?? "unknown", operation, seconds, failure?.code);
      if (failure && failure.code !== "NotFound") log.warn({ code: failure.code, seconds }, failure.message);
      else if (operation === "create_machine" || operation === "delete_machine") log.info({ seconds }, "done");
      else log.debug({ code: failure?.code, seconds }, "done");
    }
  }

  function jobOf({ machine, machineClass }: MachineRequest, backend: Backend, call: ClassCall): MachineJob {
    if (!machine?.name) throw invalidInput([{ path: ["machine", "name"], message: "is required" }]);
    const { name, uid, providerId: providerID, labels, annotations, creationTime, deleting } = machine;
    const namespace = machine.namespace || call.machineClass.namespace;
    const { log } = call;
    return {
      backend,
      zone: machineClass?.zone ?? "",
      createdAt: creationTime?.getTime(),
      deleting,
      call: {
        ...call,
        machine: { name, namespace, uid, providerID, labels, annotations },
        progress(step: string): void {
          log.info(step);
          options.onProgress?.(name, step);
        },
        reused: (resource: string): void => metrics.reused(backend.id, resource),
      },
    };
  }

  /** Logs each unproven part once, and returns a line for each. */
  function warnOfUnproven(backend: Backend, { machineClass, log }: ClassCall, listing: Listing): string[] {
    const { namespace, name: className } = machineClass;
    // A create that is under way has its volume before its server.
    const parts = (listing.unproven ?? []).filter(
      ({ id, name }) => unproven.has(id) || !machines.isBusy(namespace, name),
    );
    const fresh = unproven.update(
      backend.id,
      `${namespace}/${className}`,
      parts.map(({ id }) => id),
    );
    return parts.map(({ kind, id, name, stays }) => {
      const warning = `${kind} ${id}, named ${JSON.stringify(name)}, has no server and stays: ${stays}`;
      if (fresh.has(id)) log.warn(warning);
      return warning;
    });
  }

  return {
    createMachine: (request, signal) =>
      serve("create_machine", request, signal, async (backend, call) =>
        toResponse(await machines.create(jobOf(request, backend, call))),
      ),
    initializeMachine: (request, signal) =>
      serve("initialize_machine", request, signal, async (backend, call) => {
        const { providerID, labels, name } = jobOf(request, backend, call).call.machine;
        return { providerId: providerID, nodeName: labels.node ?? name };
      }),
    deleteMachine: (request, signal) =>
      serve("delete_machine", request, signal, async (backend, call) => {
        const report = toReport(await machines.delete(jobOf(request, backend, call)), secretsOf(backend, request));
        for (const { kind, id, stays } of report.parts) {
          if (stays && !unproven.has(id)) call.log.warn(`${kind} ${id} stays: ${stays}`);
        }
        for (const warning of report.warnings) call.log.warn(warning);
        return { report };
      }),
    previewDeleteMachine: (request, signal) =>
      serve("preview", request, signal, async (backend, call) => ({
        report: toReport(await machines.previewDeletion(jobOf(request, backend, call)), secretsOf(backend, request)),
      })),
    getMachineStatus: (request, signal) =>
      serve("get_machine_status", request, signal, async (backend, call) =>
        toResponse(await machines.status(jobOf(request, backend, call))),
      ),
    listMachines: (request, signal) =>
      serve("list_machine", request, signal, async (backend, call) => {
        const listing = await backend.provider.listMachines(call);
        return {
          machines: listing.machines.map(({ providerID, ...rest }) => ({ ...rest, providerId: providerID })),
          warnings: warnOfUnproven(backend, call, listing),
        };
      }),
    async getVolumeIDs({ pvSpecs }: pb.GetVolumeIDsRequest): Promise<pb.GetVolumeIDsResponse> {
      const began = clock.now();
      const volumeIds = pvSpecs.flatMap((bytes, index) => {
        const spec = parseJson(bytes.toString());
        if (!isRecord(spec)) throw invalidInput([{ path: ["pvSpecs", index], message: "must be a JSON object" }]);
        return backends.volumeID(spec) ?? [];
      });
      // The request names no class, and so no provider.
      for (const id of backends.inUse()) metrics.call(id, "get_volume_ids", (clock.now() - began) / SECOND, undefined);
      return { volumeIds };
    },
    checkClass: (request, signal) =>
      serve("check", request, signal, async (backend, call) => {
        const findings = await backend.provider.check(call);
        return findings.map((one) => ({ ...one, message: safeMessage(one.message, secretsOf(backend, request)) }));
      }),
    metrics: (): Promise<string> => metrics.registry.metrics(),
    async close(): Promise<void> {
      shutdown.abort(new DriverError("Unavailable", "the driver is shutting down"));
      await backends.close();
    },
  };
}

function secretsOf(backend: Backend | undefined, { secret }: ClassRequest): Buffer[] {
  return ["userData", ...(backend?.module.confidentialKeys ?? [])].flatMap((key) => secret?.data[key] ?? []);
}

function toResponse({ providerID, nodeName, addresses }: MachineInfo): pb.CreateMachineResponse {
  return { providerId: providerID, nodeName, addresses };
}

function toReport({ parts, warnings = [] }: DeletionReport, secrets: Buffer[]): pb.DeletionReport {
  return {
    parts: parts.map(({ kind, id, stays = "" }) => ({ kind, id, stays: safeMessage(stays, secrets) })),
    warnings: warnings.map((warning) => safeMessage(warning, secrets)),
  };
}
