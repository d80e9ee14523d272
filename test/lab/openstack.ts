/** The running OpenStack lab, for suites and the benchmark: its names, its knobs and its access log. */
import { execFile } from "node:child_process";
import { createReadStream, existsSync, readFileSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import type { OpenStackEnv } from "../../src/simulators/openstack/seed.js";
import { type Inventory, OpenStackApi } from "./openstack-api.js";

/** The lab's `env.json`, whose shape the simulator shares. */
export interface LabEnv extends OpenStackEnv {
  accessLog: string;
}

export interface LoggedCall {
  /** Seconds since the epoch. */
  time: number;
  service: "keystone" | "glance" | "placement" | "nova" | "cinder" | "neutron";
  method: string;
  /** With the query. */
  path: string;
  agent: string;
  status: number;
}

/** Those that start at -1, which is unlimited. */
export type Quota = "instances" | "cores" | "ram" | "server_group_members" | "volumes" | "gigabytes" | "port";

/** A knob affects every user of the lab: turn one only in a test that runs alone. */
export interface Lab {
  env: LabEnv;
  /** Logged in as the project's member, with the User-Agent `test`. */
  api: OpenStackApi;
  capacity(state: "full" | "free"): Promise<void>;
  hosts(state: "disabled" | "enabled"): Promise<void>;
  quota(name: Quota, limit: number): Promise<void>;
  delay(what: "spawn" | "volume", seconds: number): Promise<void>;
  fail(what: "spawn" | "volume", state: "on" | "off"): Promise<void>;
  /** Undoes every knob that was turned through this object. */
  resetKnobs(): Promise<void>;
  /** The project's servers, ports and volumes. */
  leftovers(): Promise<Inventory>;
  /** Deletes all of those, whoever made them. */
  clean(): Promise<void>;
  /** Marks the access log's end. The result reads the requests since then whose User-Agent starts with `agent`. */
  watchLog(agent: string): () => Promise<LoggedCall[]>;
}

const SCRIPT = join(import.meta.dirname, "openstack");

/** Throws if no lab is up in the folder. */
export function openLab(folder = process.env.OSLAB_DIR || join(tmpdir(), "oslab")): Lab {
  const file = join(folder, "env.json");
  if (!existsSync(file)) throw new Error(`no OpenStack lab is up in ${folder}: run "${SCRIPT} up", or set OSLAB_DIR`);
  const env: LabEnv = JSON.parse(readFileSync(file, "utf8"));
  const api = new OpenStackApi(env);
  const undo = new Map<string, string[]>();

  async function run(...words: string[]) {
    await promisify(execFile)(SCRIPT, words, { env: { ...process.env, OSLAB_DIR: folder } });
  }

  function turn(knob: string[], value: string | number, normal: string) {
    undo.set(knob.join(" "), [...knob, normal]);
    return run(...knob, String(value));
  }

  return {
    env,
    api,
    capacity: (state) => turn(["capacity"], state, "free"),
    hosts: (state) => turn(["hosts"], state, "enabled"),
    quota: (name, limit) => turn(["quota", name], limit, "-1"),
    delay: (what, seconds) => turn(["delay", what], seconds, "0"),
    fail: (what, state) => turn(["fail", what], state, "off"),
    async resetKnobs() {
      await Promise.all([...undo.values()].map((words) => run(...words)));
      undo.clear();
    },
    leftovers: () => api.inventory(),
    clean: () => run("clean"),
    watchLog(agent) {
      const start = statSync(env.accessLog).size;
      return async () => {
        // What follows the last line break is still being written.
        const lines = (await text(createReadStream(env.accessLog, { start }))).split("\n").slice(0, -1);
        return lines.map((line): LoggedCall => JSON.parse(line)).filter((call) => call.agent.startsWith(agent));
      };
    },
  };
}
