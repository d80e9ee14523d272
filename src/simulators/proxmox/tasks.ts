/** Proxmox's tasks: background workers that outlive the request that started them. */
import * as z from "zod";
import type { Cluster, Task } from "./model.js";
import { badParameter, type Call, Failure, integer, read } from "./wire.js";

/** A task's work, as a generator that yields the milliseconds that each step takes. It fails by throwing. */
export type Work<T = void> = Generator<number, T>;

export const LOCK_TIMEOUT_MS = 10_000;
const LOCK_RETRY_MS = 50;
const DEFAULT_LIMIT = 50;
/** Finished tasks are dropped after this long, because a simulator may run for days. */
const TASK_LIFETIME_MS = 24 * 3_600_000;

export function fork(
  { cluster, node, user }: Call,
  type: string,
  id: string | number,
  work: (log: string[]) => Work,
): string {
  const { timeline } = cluster;
  // The task has no effect: its worker waits for the daemon's go-ahead, and is killed before it gets one.
  if (cluster.failsToFork?.(type)) throw new Failure("got no worker upid - start worker failed");
  const [pid, startedAt] = [cluster.nextSerial(), timeline.now()];
  const hex = (value: number): string => Math.floor(value).toString(16).toUpperCase().padStart(8, "0");
  const upid = `UPID:${node}:${hex(pid)}:${hex(pid * 100)}:${hex(startedAt / 1000)}:${type}:${id}:${user}:`;
  const task: Task = { upid, node, pid, type, id: `${id}`, user, startedAt, log: [] };
  cluster.tasks.set(upid, task);
  const steps = work(task.log);

  function end(exitStatus: string, line?: string): void {
    Object.assign(task, { exitStatus, endedAt: timeline.now() });
    if (line) task.log.push(`TASK ${line}`);
    timeline.after(TASK_LIFETIME_MS, () => cluster.tasks.delete(upid));
  }

  function step(): void {
    cluster.sampleIfDue();
    // The worker dies with its node, and whatever lock it wrote into a configuration stays.
    if (!cluster.node(node)?.online) {
      end("unexpected status");
      steps.return();
      return;
    }
    try {
      const next = steps.next();
      const warnings = task.log.filter((line) => line.startsWith("WARN: ")).length;
      if (!next.done) timeline.after(next.value, step);
      else if (warnings > 0) end(`WARNINGS: ${warnings}`, `WARNINGS: ${warnings}`);
      else end("OK", "OK");
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      end(error.message, `ERROR: ${error.message}`);
    }
  }
  timeline.after(cluster.durations.fork, step);
  return upid;
}

/** Runs `work` under a lock, or fails with `refusal` if that is not free in time. */
export function* locked<T>(
  cluster: Cluster,
  key: string,
  refusal: string,
  work: Work<T>,
  timeoutMs = LOCK_TIMEOUT_MS,
): Work<T> {
  yield* awaitLock(cluster, key, refusal, timeoutMs);
  cluster.locks.add(key);
  try {
    return yield* work;
  } finally {
    cluster.locks.delete(key);
  }
}

/** Waits for the lock that guards the pools and the ACLs. `lead` is the start of the error message on a timeout. */
export function* awaitUsers(cluster: Cluster, lead: string): Work {
  yield* awaitLock(cluster, "user.cfg", `${lead}: cfs-lock 'file-user_cfg' error: got lock request timeout`);
}

function* awaitLock(cluster: Cluster, key: string, refusal: string, timeoutMs = LOCK_TIMEOUT_MS): Work {
  for (let waited = 0; cluster.locks.has(key); waited += LOCK_RETRY_MS) {
    if (waited >= timeoutMs) throw new Failure(refusal);
    yield LOCK_RETRY_MS;
  }
}

/** Newest first. The default source leaves out the tasks that are running. */
export function listTasks(call: Call): object[] {
  const { source, limit, since, vmid, typefilter } = read(call, {
    source: z.enum(["archive", "active", "all"]).default("archive"),
    limit: integer.default(DEFAULT_LIMIT),
    since: integer.default(0),
    vmid: integer.optional(),
    typefilter: z.string().optional(),
  });
  return [...call.cluster.tasks.values()]
    .filter(({ node, startedAt }) => node === call.node && startedAt >= since * 1000)
    .filter(({ id, type }) => id === `${vmid ?? id}` && type === (typefilter ?? type))
    .filter(({ exitStatus }) => source === "all" || (source === "active") === !exitStatus)
    .reverse()
    .slice(0, limit)
    .map((task) => {
      const endtime = task.endedAt && Math.floor(task.endedAt / 1000);
      return { ...identityOf(task), status: task.exitStatus ?? "RUNNING", endtime };
    });
}

export function taskStatus(call: Call, upid: string): object {
  read(call, {});
  const task = findTask(call, upid);
  return { ...identityOf(task), status: task.exitStatus ? "stopped" : "running", exitstatus: task.exitStatus };
}

export function taskLog(call: Call, upid: string): object[] {
  const { limit } = read(call, { limit: integer.default(DEFAULT_LIMIT) });
  const { log } = findTask(call, upid);
  return log.slice(0, limit || undefined).map((t, index) => ({ n: index + 1, t }));
}

function findTask({ cluster, node }: Call, upid: string): Task {
  const task = cluster.tasks.get(upid);
  if (task?.node !== node) throw badParameter("upid", "no such task");
  return task;
}

function identityOf({ upid, node, pid, type, id, user, startedAt }: Task): object {
  return { upid, node, pid, pstart: pid * 100, starttime: Math.floor(startedAt / 1000), type, id, user };
}
