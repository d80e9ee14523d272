/** A driver in the test's own process, behind a real gRPC server, that can die as if by SIGKILL. */
import { promisify } from "node:util";
import { ServerCredentials } from "@grpc/grpc-js";
import { pino } from "pino";
import type { DriverApi } from "../driver/api.js";
import { createDriver, type DriverOptions } from "../driver/driver.js";
import { connectDriver } from "../driver/grpc/client.js";
import { createGrpcServer } from "../driver/grpc/server.js";
import { createTransport } from "../support/http/transport.js";
import { TransportError } from "../support/http/types.js";
import { createController, withSignals } from "../support/signals.js";

export interface RunningDriver {
  /** A gRPC client of it. */
  api: DriverApi;
  /** Every line that it has logged, at every level. */
  logs: string[];
  /**
   * From this moment it sends nothing more to the cloud and hears no answer. The promise tells when its calls have
   * unwound; an interceptor must not wait for that.
   */
  kill(): Promise<void>;
  /** An orderly shutdown. Harmless after `kill`. */
  close(): Promise<void>;
}

/** `env` defaults to none, so that the proxy variables of the machine stay out. */
export async function startDriver(options: Omit<DriverOptions, "log" | "connect">): Promise<RunningDriver> {
  const logs: string[] = [];
  const life = createController();
  const driver = createDriver({
    ...options,
    env: options.env ?? {},
    log: pino({ level: "trace" }, { write: (line) => logs.push(line) }),
    connect(tls, env) {
      const transport = createTransport(tls, env);
      return {
        close: transport.close,
        exchange: (request, signal) =>
          withSignals([life.signal, signal], (both) => transport.exchange(request, both.signal)).catch((error) => {
            throw life.signal.aborted ? new TransportError("rejected", request, "the driver was killed") : error;
          }),
      };
    },
  });

  const running = new Set<Promise<unknown>>();
  const tracked = new Proxy(driver, {
    get:
      (target, method) =>
      (...parameters: unknown[]) => {
        const call: Promise<unknown> = Reflect.get(target, method)(...parameters);
        running.add(call);
        return call.finally(() => running.delete(call));
      },
  });
  const server = createGrpcServer(tracked);
  const port = await promisify(server.bindAsync).call(server, "127.0.0.1:0", ServerCredentials.createInsecure());
  const api = connectDriver(`127.0.0.1:${port}`);

  async function shutDown(): Promise<void> {
    await driver.close();
    await Promise.allSettled(running);
    await promisify(server.tryShutdown).call(server);
    await api.close();
  }

  let ended: Promise<void> | undefined;
  function close(): Promise<void> {
    ended ??= shutDown();
    return ended;
  }

  return {
    api,
    logs,
    close,
    kill(): Promise<void> {
      life.abort();
      return close();
    },
  };
}
