/** What the released manual shows to a user's programs. test/e2e has the bridge's flags and the chart's upgrade. */
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, describe, expect, inject, it, onTestFinished } from "vitest";
import { formatManifests } from "../../src/cli/manifests/write.js";
import { startOpenStackSimulator } from "../../src/simulators/openstack/simulator.js";
import { systemClock } from "../../src/support/clock.js";
import { folderWith, objects, run, serve } from "../cli/command.js";
import { buildReleasedCommand, checkOutReleased, tableRows } from "../support/released.js";

const ROOT = join(import.meta.dirname, "../..");
const released = checkOutReleased();

function textOf(folder: string, suffix: string) {
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(suffix));
  return files.map((file) => readFileSync(join(folder, file), "utf8")).join("\n");
}

describe("the proto", () => {
  const breaking = (input: string, against: string) =>
    spawnSync("npx", ["--no", "--", "buf", "breaking", input, "--against", against], { cwd: ROOT, encoding: "utf8" });

  it("breaks no released client", () => {
    expect(breaking(ROOT, released)).toMatchObject({ status: 0, stdout: "" });
  });

  it("is judged by a check that notices a removal", () => {
    expect(breaking(released, ROOT)).toMatchObject({ status: 100, stdout: expect.stringContaining("was deleted") });
  });
});

it("takes every released flag, and requires no new one of a released command", async () => {
  const page = "docs/reference/commands.md";
  const rows = tableRows(released, page).filter(({ key }) => key.startsWith("`-"));
  const commands = new Set(rows.map(({ section }) => section));
  for (const command of commands) {
    const { stdout } = await run([command, "--help"]);
    for (const { key } of rows.filter(({ section }) => section === command)) {
      expect(stdout, command).toContain(`  ${key.replaceAll("`", "")} `);
    }
  }
  const required = (folder: string) =>
    tableRows(folder, page)
      .filter(({ section, cells }) => commands.has(section) && cells.Meaning?.startsWith("required"))
      .map(({ section, key }) => `${section} ${key}`);
  expect(required(released)).toEqual(expect.arrayContaining(required(ROOT)));
});

// What each one does is tested beside its reader. This notices one that is dropped together with its test.
it("still reads and documents every released variable", () => {
  const variablesIn = (text: string) =>
    new Set(text.match(/\b(MCM_DRIVER|OS|PVE|STACKIT|VMWARE|SSL|HTTPS?|NO)_[A-Z_]*[A-Z]\b/g));
  const documented = variablesIn(textOf(join(released, "docs"), ".md"));
  // It belongs to the contract suite.
  documented.delete("MCM_DRIVER_SCHEMAS");
  expect(documented.size).toBeGreaterThan(20);
  for (const text of [textOf(dirname(inject("command")), ".js"), textOf(join(ROOT, "docs"), ".md")]) {
    const found = variablesIn(text);
    expect([...documented].filter((name) => !found.has(name))).toEqual([]);
  }
});

it.each(["openstack", "proxmox", "vsphere", "stackit", "external"])(
  "keeps every released field, Secret key and tag of %s, and requires no new one",
  (provider) => {
    const [before = [], now = []] = [released, ROOT].map((folder) =>
      tableRows(folder, `docs/reference/${provider}.md`).map(({ section, key, cells }) => ({
        name: `${section} ${key}`,
        type: cells.Type ?? cells.Value,
        required: cells.Required,
      })),
    );
    expect(now).toEqual(expect.arrayContaining(before));
    // A field is required only where its parent is given, and no released class has a parent that is new.
    const added = now.filter(({ name }) => !before.some((old) => old.name === name));
    const parentOf = (name: string) => name.replace(/(\[\])?\.\w+`$/, "`");
    const isUnderAdded = (name: string) => added.some((one) => one.name !== name && one.name === parentOf(name));
    expect(before).toEqual(expect.arrayContaining(now.filter(({ name, required }) => required && !isUnderAdded(name))));
  },
);

it("takes the released chart's values, by the same rules", () => {
  const [before, now] = [released, ROOT].map((folder) =>
    JSON.parse(readFileSync(join(folder, "charts/mcm-driver/values.schema.json"), "utf8")),
  );
  expect(now).toMatchObject(before);
});

describe("one script, run with the released command and with today's", () => {
  let releasedCommand: string;
  beforeAll(() => {
    releasedCommand = buildReleasedCommand(released);
  });

  /** Each JSON line with its values' types, and the metrics' lines without their values. */
  async function runScript(client: string, server: string) {
    const cloud = await startOpenStackSimulator({ clock: systemClock });
    onTestFinished(() => cloud.close());
    cloud.delay("spawn", 0);
    cloud.delay("volume", 0);
    const manifests = formatManifests(cloud.sampleClass());
    const cwd = folderWith({ "class.yaml": manifests });
    writeFileSync(join(cwd, "faulty.yaml"), manifests.replace("keyName", "keyname"));
    const { metrics } = await serve("--listen unix:driver.sock --metrics-listen 127.0.0.1:0", { cwd, command: server });
    const output: object[] = [];
    async function call(words: string) {
      const target = words.startsWith("check") ? "" : "-f class.yaml --endpoint unix:driver.sock";
      const { status, stdout } = await run(`${words} ${target} -o json`, { cwd, command: client });
      output.push({ words, status, lines: objects(stdout).map(shapeOf) });
    }

    await call("check -f class.yaml");
    await call("check -f faulty.yaml");
    await call("create a");
    await call("status a");
    await call("status absent");
    cloud.setCapacity("full");
    await call("create b");
    await call("create c");
    await call("list");
    cloud.setCapacity("free");
    await call("delete a");
    await call("create b");
    await call("delete b");
    expect(cloud.inventory()).toMatchObject({ servers: 0, volumes: 0, ports: 0 });
    const page = await (await fetch(`http://${metrics}/metrics`)).text();
    return { output, series: page.match(/^# TYPE mcm_.*|^mcm_\S+/gm) ?? [] };
  }

  function shapeOf(value: unknown): unknown {
    if (typeof value !== "object" || value === null) return typeof value === "boolean" ? value : typeof value;
    if (Array.isArray(value)) return value.map(shapeOf);
    return Object.fromEntries(Object.entries(value).map(([key, one]) => [key, shapeOf(one)]));
  }

  it("gets the same exit statuses, JSON fields and series, also with the released client on today's driver", async () => {
    const today = inject("command");
    const before = await runScript(releasedCommand, releasedCommand);
    for (const { key, cells } of tableRows(released, "docs/reference/metrics.md")) {
      expect(before.series).toContain(`# TYPE ${key.replaceAll("`", "")} ${cells.Type}`);
    }
    for (const client of [today, releasedCommand]) {
      const now = await runScript(client, today);
      expect(now.output).toMatchObject(before.output);
      // The changelog names these two labels, which our own series have gained.
      const series = now.series.map((one) =>
        one.replace(/^(mcm_driver_.*),class_namespace="\w*",class="[\w-]*"/, "$1"),
      );
      expect(series).toEqual(expect.arrayContaining(before.series));
    }
  });
});
