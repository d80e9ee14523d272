import type { Logger } from "pino";
import { DriverError } from "../kit/errors.js";
import { invalidField } from "../kit/faults.js";
import type { ProviderEntry } from "../kit/module.js";
import type { ClassCall, DeletionReport, Finding, MachineInfo, VariableUse } from "../kit/provider.js";
import { warnOfRemains } from "../kit/remains.js";
import { type Clock, SECOND, systemClock } from "../support/clock.js";
import { createHttpClient } from "../support/http/client.js";
import type { Environment } from "../support/http/proxy.js";
import { createTransport } from "../support/http/transport.js";
import type { Transport, TransportOptions } from "../support/http/types.js";
import { isRecord, parseJson } from "../support/json.js";
import { objectKey } from "../support/object-key.js";
import { createController, ENDED, withSignals } from "../support/signals.js";
import type { DriverApi } from "./api.js";
import { auditClass, type ClassAudit, type Previews } from "./audit.js";
import type { Dispatch } from "./dispatch.js";
import { forCaller, logFailure, secretsOf } from "./failure.js";
import type * as pb from "./generated/mcm/driver/v1/driver.js";
import { CapacityHold } from "./hold.js";
import { HoldEvents } from "./hold-events.js";
import { blameMissingSecret, type ClassRequest, classAnnotations, readClass } from "./input.js";
import { Leftovers } from "./leftovers.js";
import { Machines } from "./machines.js";
import { createMetrics, type Operation } from "./metrics.js";
import { DEFAULT_PERIOD_MS } from "./period.js";
import { type LoadedProvider, Providers } from "./providers.js";
import { Tenure } from "./tenure.js";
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
  connect?: (options: TransportOptions, env: Environment) => Transport;
  /** Hears each step of a running call, for a progress display. */
  onProgress?: (machineName: string, step: string) => void;
  /** Hears of the variables that a call is about to take an endpoint or a secret from. It may throw to refuse the call. */
  onVariables?: (uses: VariableUse[]) => void;
}

export interface Driver extends DriverApi {
  /** Proves a valid class against its cloud, with reads only. */
  checkClass(request: ClassRequest, signal?: AbortSignal): Promise<Finding[]>;
  /** All that a class has in its cloud, and what the orphan collector would remove of it, with reads only. */
  auditClass(request: ClassRequest, previews: Previews, signal?: AbortSignal): Promise<ClassAudit>;
}

interface MachineRequest extends ClassRequest {
  machine?: pb.Machine | undefined;
}

export function createDriver(options: DriverOptions): Driver {
  const { env = process.env, periodMs = DEFAULT_PERIOD_MS, clock = systemClock, connect = createTransport } = options;
  const shutdown = createController();
  const hold = new CapacityHold();
  const tenure = new Tenure(clock);
  const leftovers = new Leftovers(clock);
  const events = new HoldEvents(hold);
  const metrics = createMetrics(clock, hold, leftovers);
  const machines = new Machines({ clock, env, hold, periodMs, tenure });
  const providers = new Providers(options.providers, (id) => ({
    clock,
    env,
    log: options.log.child({ provider: id }),
    signal: shutdown.signal,
    createHttpClient: (options) =>
      createHttpClient({ transport: connect(options, env), clock, observe: (one) => metrics.cloudRequest(id, one) }),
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
        const uses = provider.module
          .variablesUsed(input, env)
          .filter(({ gives }) => gives !== "guest's password" || operation === "create_machine");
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
    const count = metrics.classes.called(provider.id, call.machineClass);
    return {
      provider,
      key: objectKey({ namespace, name }),
      count,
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
        made: (resource: string): void => count("made", resource),
        reused: (resource: string): void => count("reused", resource),
        fellBack: (flavor: string): void => count("fellBack", flavor),
      },
    };
  }

  /** The orphan collector's Machine is made up: it has a provider ID, and no UID. */
  async function deleteMachine(dispatch: Dispatch, secrets: Buffer[]): Promise<DeletionReport> {
    const { log, machine } = dispatch.call;
    const isSweep = machine.uid === "" && machine.providerID !== "";
    let isGone = false;
    try {
      const report = safeReport(await machines.delete(dispatch), secrets);
      const remains = leftovers.remainsAmong(report.parts);
      warnOfRemains(log, { ...report, parts: remains });
      isGone = remains.length === 0;
      if (isSweep) for (const { kind, stays } of report.parts) if (!stays) dispatch.count("swept", kind);
      return report;
    } finally {
      if (isSweep) leftovers.swept(dispatch, isGone);
    }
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
        const report = await deleteMachine(dispatchOf(request, provider, call), secretsOf(provider, call.secret));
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
        metrics.classes.called(provider.id, call.machineClass);
        const listing = await provider.calls.listMachines(call);
        // A delete that is under way has parts without a server. The collector would order them removed a second time.
        const { namespace } = call.machineClass;
        const listed = listing.machines.filter(
          ({ name, leftover }) => !leftover || !machines.isBusy(objectKey({ namespace, name })),
        );
        return {
          machines: listed.map(({ providerID, ...rest }) => ({ ...rest, providerId: providerID })),
          warnings: leftovers.listed(provider.id, call, listing, (key) => machines.isBusy(key)),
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
    takeEvents: async ({ className: name, classNamespace: namespace }) => ({
      events: events.take(objectKey({ namespace, name }), clock.now()),
    }),
    auditClass: (request, previews, signal) =>
      serve("preview", request, signal, (provider, call) => auditClass(provider, call, env, previews)),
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
