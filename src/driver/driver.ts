import type { Logger } from "pino";
import { DriverError } from "../kit/errors.js";
import { invalidField } from "../kit/faults.js";
import {
  type ClassCall,
  type DeletionReport,
  type Finding,
  type Listing,
  type MachineInfo,
  machineKey,
  type ProviderEntry,
  type VariableUse,
} from "../kit/provider.js";
import { warnOfRemains } from "../kit/remains.js";
import { type Clock, SECOND, systemClock } from "../support/clock.js";
import { createHttpClient } from "../support/http/client.js";
import type { Environment } from "../support/http/proxy.js";
import { createTransport } from "../support/http/transport.js";
import type { TlsOptions, Transport } from "../support/http/types.js";
import { isRecord, parseJson } from "../support/json.js";
import { createController, ENDED, withSignals } from "../support/signals.js";
import type { DriverApi } from "./api.js";
import type { Dispatch } from "./dispatch.js";
import { forCaller, logFailure, secretsOf } from "./failure.js";
import type * as pb from "./generated/mcm/driver/v1/driver.js";
import { CapacityHold } from "./hold.js";
import { blameMissingSecret, type ClassRequest, classAnnotations, readClass } from "./input.js";
import { Machines } from "./machines.js";
import { createMetrics, type Operation } from "./metrics.js";
import { DEFAULT_PERIOD_MS } from "./period.js";
import { type LoadedProvider, Providers } from "./providers.js";
import { Tenure } from "./tenure.js";
import { UnprovenParts } from "./unproven.js";
import { safeMessage } from "./wording.js";

export interface DriverOptions {
  providers: readonly ProviderEntry[];
  log: Logger;
  /** Proxy and certificate variables, and those of providers. Default: the process's. */
  env?: Environment;
  /** The retry period of classes that set none. Default 10 minutes. */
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
  const hold = new CapacityHold();
  const tenure = new Tenure(clock);
  const unproven = new UnprovenParts(clock);
  const metrics = createMetrics({
    heldClasses: () => hold.heldClasses(clock.now()).map(({ provider }) => provider),
    unprovenParts: () => unproven.providers(),
  });
  const machines = new Machines({ clock, env, hold, metrics, periodMs, tenure });
  const providers = new Providers(options.providers, (id) => ({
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
    work: (provider: LoadedProvider, call: ClassCall) => Promise<T>,
  ): Promise<T> {
    const began = clock.now();
    tenure.noteCall();
    const log = options.log.child({ operation, class: request.machineClass?.name, machine: request.machine?.name });
    let provider: LoadedProvider | undefined;
    let failure: DriverError | undefined;
    try {
      return await withSignals([shutdown.signal, callerSignal], async (controller) => {
        const { signal } = controller;
        signal.throwIfAborted();
        provider = await providers.get(request.machineClass?.provider ?? "");
        const input = readClass(request);
        const uses = (provider.module.variablesUsed?.(input, env) ?? []).filter(
          ({ gives }) => gives !== "guest's password" || operation === "create_machine",
        );
        if (uses.length > 0) options.onVariables?.(uses);
        return work(provider, { ...input, signal, log }).finally(() => controller.abort(ENDED));
      });
    } catch (caught) {
      failure = blameMissingSecret(DriverError.from(caught), request);
      throw forCaller(failure, secretsOf(provider, request.secret?.data));
    } finally {
      const seconds = (clock.now() - began) / SECOND;
      if (operation !== "check" && operation !== "preview")
        metrics.call(provider?.id ?? "unknown", operation, seconds, failure?.code);
      if (failure?.wait === "held") log.debug({ code: failure.code, seconds }, failure.message);
      else if (failure && failure.code !== "NotFound")
        logFailure(log.child({ seconds }), failure, secretsOf(provider, request.secret?.data));
      else if (operation === "create_machine" || operation === "delete_machine") log.info({ seconds }, "done");
      else log.debug({ code: failure?.code, seconds }, "done");
    }
  }

  function dispatchOf({ machine, machineClass }: MachineRequest, provider: LoadedProvider, call: ClassCall): Dispatch {
    if (!machine?.name) throw invalidField(["machine", "name"], "is required");
    const {
      name,
      uid,
      providerId: providerID,
      labels,
      annotations,
      creationTime,
      deleting,
      phase,
      errorCode,
    } = machine;
    const namespace = machine.namespace || call.machineClass.namespace;
    const { log } = call;
    return {
      provider,
      key: machineKey({ namespace, name }),
      zone: machineClass?.zone ?? "",
      classAnnotations: classAnnotations({ machineClass }),
      createdAt: creationTime?.getTime(),
      deleting,
      phase,
      errorCode,
      call: {
        ...call,
        machine: { name, namespace, uid, providerID, labels, annotations },
        progress(step: string): void {
          log.info(step);
          options.onProgress?.(name, step);
        },
        reused: (resource: string): void => metrics.reused(provider.id, resource),
        fellBack: (flavor: string): void => metrics.fellBack(provider.id, flavor),
      },
    };
  }

  /** Logs each unproven part once, and returns a line for each. */
  function warnOfUnproven(provider: LoadedProvider, { machineClass, log }: ClassCall, listing: Listing): string[] {
    const { namespace, name: className } = machineClass;
    // A create that is under way has its volume before its server.
    const parts = listing.parts.filter(
      ({ id, name = "", stays }) => stays && (unproven.has(id) || !machines.isBusy(machineKey({ namespace, name }))),
    );
    const fresh = unproven.update(
      provider.id,
      `${namespace}/${className}`,
      parts.map(({ id }) => id),
    );
    return parts.map(({ kind, id, name = "", stays }) => {
      const warning = `${kind} ${id}, named ${JSON.stringify(name)}, has no server and stays: ${stays}`;
      if (fresh.has(id)) log.warn(warning);
      return warning;
    });
  }

  return {
    createMachine: (request, signal) =>
      serve("create_machine", request, signal, async (provider, call) => {
        const created = await machines.create(dispatchOf(request, provider, call));
        return { ...toResponse(created), ...(created.holdEnded && { holdEnded: true }) };
      }),
    initializeMachine: (request, signal) =>
      serve("initialize_machine", request, signal, async (provider, call) => {
        const { providerID, labels, name } = dispatchOf(request, provider, call).call.machine;
        return { providerId: providerID, nodeName: labels.node ?? name };
      }),
    deleteMachine: (request, signal) =>
      serve("delete_machine", request, signal, async (provider, call) => {
        const report = safeReport(
          await machines.delete(dispatchOf(request, provider, call)),
          secretsOf(provider, request.secret?.data),
        );
        warnOfRemains(call.log, { ...report, parts: report.parts.filter(({ id }) => !unproven.has(id)) });
        return { report: toMessage(report) };
      }),
    previewDeleteMachine: (request, signal) =>
      serve("preview", request, signal, async (provider, call) => {
        const report = await machines.previewDeletion(dispatchOf(request, provider, call));
        return { report: toMessage(safeReport(report, secretsOf(provider, request.secret?.data))) };
      }),
    getMachineStatus: (request, signal) =>
      serve("get_machine_status", request, signal, async (provider, call) =>
        toResponse(await machines.status(dispatchOf(request, provider, call))),
      ),
    listMachines: (request, signal) =>
      serve("list_machine", request, signal, async (provider, call) => {
        const listing = await provider.calls.listMachines(call);
        // A delete that is under way has parts without a server. The collector would order them removed a second time.
        const { namespace } = call.machineClass;
        const listed = listing.machines.filter(
          ({ name, leftover }) => !leftover || !machines.isBusy(machineKey({ namespace, name })),
        );
        return {
          machines: listed.map(({ providerID, ...rest }) => ({ ...rest, providerId: providerID })),
          warnings: warnOfUnproven(provider, call, listing),
        };
      }),
    async getVolumeIDs({ pvSpecs }: pb.GetVolumeIDsRequest): Promise<pb.GetVolumeIDsResponse> {
      const began = clock.now();
      const volumeIds = pvSpecs.flatMap((bytes, index) => {
        const spec = parseJson(bytes.toString());
        if (!isRecord(spec)) throw invalidField(["pvSpecs", index], "must be a JSON object");
        return providers.volumeID(spec) ?? [];
      });
      // The request names no class, and so no provider.
      for (const id of providers.inUse()) metrics.call(id, "get_volume_ids", (clock.now() - began) / SECOND, undefined);
      return { volumeIds };
    },
    checkClass: (request, signal) =>
      serve("check", request, signal, async (provider, call) => {
        const findings = await provider.calls.check(call);
        return findings.map((one) => ({
          ...one,
          message: safeMessage(one.message, secretsOf(provider, request.secret?.data)),
        }));
      }),
    metrics: (): Promise<string> => metrics.registry.metrics(),
    async close(): Promise<void> {
      shutdown.abort(new DriverError("Unavailable", "the driver is shutting down"));
      await providers.close();
    },
  };
}

function toResponse({ providerID, nodeName, addresses }: MachineInfo): pb.GetMachineStatusResponse {
  return { providerId: providerID, nodeName, addresses };
}

function safeReport({ parts, warnings = [] }: DeletionReport, secrets: Buffer[]): DeletionReport {
  return {
    parts: parts.map((part) => ({ ...part, stays: part.stays && safeMessage(part.stays, secrets) })),
    warnings: warnings.map((warning) => safeMessage(warning, secrets)),
  };
}

function toMessage({ parts, warnings = [] }: DeletionReport): pb.DeletionReport {
  return { parts: parts.map(({ kind, id, stays = "" }) => ({ kind, id, stays })), warnings };
}
