/** Calls a driver as the machine controller does. */
import { randomBytes, randomUUID } from "node:crypto";
import type { DriverApi } from "../driver/api.js";
import type {
  CreateMachineRequest,
  DeleteMachineResponse,
  ListedMachine,
} from "../driver/generated/mcm/driver/v1/driver.js";
import { type Code, DriverError } from "../kit/errors.js";
import { type Clock, SECOND } from "../support/clock.js";
import type { Harness, TestClass } from "./harness.js";
import { requestFor } from "./requests.js";

/** The controller repeats a call with one of these codes after 5 s, and any other only after minutes. */
export const TRANSIENT: readonly string[] = ["Unknown", "DeadlineExceeded", "Aborted", "Unavailable"] satisfies Code[];

const MAX_REPEATS = 40;

export interface CallOptions {
  /** Default: the harness's. */
  machineClass?: TestClass;
  providerID?: string | undefined;
  /** As the orphan collector calls: with no UID and no creation time. */
  orphan?: boolean;
  /** Whether to repeat the call after a transient code. Default: only where calls do not block. */
  repeat?: boolean;
  signal?: AbortSignal;
}

interface Context {
  clock: Clock;
  harness: Harness;
  blocking: boolean;
  api(): DriverApi;
}

type Method = "createMachine" | "initializeMachine" | "getMachineStatus" | "deleteMachine" | "previewDeleteMachine";
type Answer<M extends Method> = Promise<Awaited<ReturnType<DriverApi[M]>>>;

export class Calls {
  /** Every error that the driver has answered with. */
  readonly errors: DriverError[] = [];
  /** Each Machine that a create was called for, with its class. */
  readonly attempted = new Map<string, { name: string; machineClass: TestClass }>();
  readonly #context: Context;
  readonly #objects = new Map<string, Promise<{ uid: string; creationTime: Date }>>();
  readonly #prefix = `node-${randomBytes(4).toString("hex")}`;
  #names = 0;

  constructor(context: Context) {
    this.#context = context;
  }

  /** A Machine name that no other case uses. */
  newName(): string {
    return `${this.#prefix}-${++this.#names}`;
  }

  create(name: string, options: CallOptions = {}): Answer<"createMachine"> {
    const { machineClass = this.#context.harness.machineClass } = options;
    this.attempted.set(`${machineClass.namespace}/${name}`, { name, machineClass });
    return this.#call("createMachine", name, options);
  }

  initialize(name: string, options: CallOptions = {}): Answer<"initializeMachine"> {
    return this.#call("initializeMachine", name, options);
  }

  status(name: string, options: CallOptions = {}): Answer<"getMachineStatus"> {
    return this.#call("getMachineStatus", name, options);
  }

  /** NotFound counts as success, as it does for the controller. */
  delete(name: string, options: CallOptions = {}): Promise<DeleteMachineResponse | undefined> {
    return this.#call("deleteMachine", name, options).catch((error) => {
      if (error.code !== "NotFound") throw error;
      return undefined;
    });
  }

  preview(name: string, options: CallOptions = {}): Answer<"previewDeleteMachine"> {
    return this.#call("previewDeleteMachine", name, options);
  }

  async list(options: CallOptions = {}): Promise<ListedMachine[]> {
    const request = requestFor(options.machineClass ?? this.#context.harness.machineClass);
    const { machines } = await this.#send(options, (api) => api.listMachines(request, options.signal));
    return machines.toSorted((a, b) => a.name.localeCompare(b.name));
  }

  /** The list's warnings about resources that stay, because the driver cannot show that they are unused. */
  async unproven(): Promise<string[]> {
    const request = requestFor(this.#context.harness.machineClass);
    return (await this.#send({}, (api) => api.listMachines(request))).warnings;
  }

  /** One pass of the orphan collector, when none of the Machines exists any more. */
  async sweep(): Promise<void> {
    const listed = await this.list();
    await Promise.all(
      listed.map(({ name, providerId }) => this.delete(name, { providerID: providerId, orphan: true })),
    );
  }

  #call<M extends Method>(method: M, name: string, options: CallOptions): Answer<M> {
    return this.#send<Awaited<ReturnType<DriverApi[M]>>>(options, async (api): Answer<M> => {
      const response = await api[method](await this.#requestFor(name, options), options.signal);
      return response as Awaited<ReturnType<DriverApi[M]>>;
    });
  }

  async #requestFor(name: string, options: CallOptions): Promise<CreateMachineRequest> {
    const { harness, clock } = this.#context;
    const { machineClass = harness.machineClass, providerID: providerId = "", orphan } = options;
    if (orphan) return requestFor(machineClass, { name, providerId });

    const { namespace = "default" } = machineClass;
    const admit = async (uid: string): Promise<{ uid: string; creationTime: Date }> => {
      await harness.admit?.({ name, namespace, uid });
      return { uid, creationTime: new Date(clock.now()) };
    };
    const object = this.#objects.get(`${namespace}/${name}`) ?? admit(randomUUID());
    this.#objects.set(`${namespace}/${name}`, object);
    return requestFor(machineClass, {
      name,
      providerId,
      ...(await object),
      ...(await harness.current?.({ name, namespace })),
    });
  }

  async #send<T>({ repeat }: CallOptions, call: (api: DriverApi) => Promise<T>): Promise<T> {
    const { api, clock, blocking } = this.#context;
    for (let count = 0; ; count++) {
      try {
        return await call(api());
      } catch (error) {
        if (!(error instanceof DriverError)) throw error;
        this.errors.push(error);
        const again = repeat === undefined ? !blocking && error.code === "Unavailable" : repeat;
        if (!again || !TRANSIENT.includes(error.code) || count === MAX_REPEATS) throw error;
      }
      await clock.sleep(SECOND);
    }
  }
}

/** How a call ended: with `OK`, or with an error's code and message. */
export function outcomeOf(call: Promise<unknown>): Promise<{ code: Code | "OK"; message: string }> {
  return call.then(
    () => ({ code: "OK", message: "" }),
    (error) => {
      if (!(error instanceof DriverError)) throw error;
      return { code: error.code, message: error.message };
    },
  );
}
