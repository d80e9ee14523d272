import { expect, it } from "vitest";
import { cloudAndClass } from "./cloud.js";
import { objects, run, serve } from "./command.js";

const now = () => Date.now() / 1000;
const series = (name: string, value: number, { more = "", className = "big", namespace = "shoot" } = {}) =>
  `mcm_driver_${name}{class="${className}",class_namespace="${namespace}",provider="openstack"${more}} ${value}`;
const volumes = { more: ',resource="volume"' };

/** As the bridge prints it: sorted labels, exponents, and the controller's own series. */
const page = () =>
  [
    "# HELP mcm_driver_classes_on_hold 1 for a class whose Machines are waiting",
    'mcm_machine_info{name="mcm_driver_ {"} 1',
    series("classes_on_hold", 1),
    series("classes_on_hold", 0, { className: "small" }),
    series("waiting_machines", 12),
    series("hold_start_time_seconds", now() - 2 * 3600).replace(/\S+$/, (value) => Number(value).toExponential()),
    series("hold_next_attempt_time_seconds", now() + 630),
    series("hold_shortage", 1, { more: ',resource="hosts"' }),
    series("kept_parts", 1, { more: ',resource="port"' }),
    series("kept_parts", 10, volumes),
    series("kept_storage_bytes", 500.5 * 2 ** 30),
    series("resources_made_total", 11, volumes),
    series("resources_released_total", 1, volumes),
    series("resources_swept_total", 3, { ...volumes, className: "small" }),
    "",
  ].join("\n");

const cellsOf = (stdout: string) =>
  stdout
    .trimEnd()
    .split("\n")
    .map((line) => line.split(/ {3,}/));

it.each([
  ["as it is served", (text: string) => text],
  ["saved on Windows", (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
])("shows the held classes of a page %s", async (_, save) => {
  const { status, stdout } = await run("holds", { input: save(page()) });
  const times = [expect.stringMatching(/^2h/), expect.stringMatching(/^in \d+m/)];
  expect([status, cellsOf(stdout)]).toEqual([
    0,
    [
      ["CLASS", "WAITING", "OUT OF", "HELD FOR", "NEXT ATTEMPT", "KEPT", "GIB", "MADE", "REUSED", "RELEASED", "SWEPT"],
      ["big", "12", "hosts", ...times, "1 port, 10 volumes", "500.5", "11", "0", "1", "0"],
    ],
  ]);
});

it("shows every class with --all, and tells namespaces apart", async () => {
  const odd = { className: String.raw`a\"b},c=\n`, namespace: "other" };
  const input = [page(), series("classes_on_hold", 1, odd), series("hold_next_attempt_time_seconds", 1, odd)].join(
    "\n",
  );
  expect(cellsOf((await run("holds --all", { input })).stdout).slice(1)).toEqual([
    [String.raw`other/a"b},c=\x0a`, "0", "unknown", "-", "due", "-", "0", "0", "0", "0", "0"],
    expect.arrayContaining(["shoot/big"]),
    ["shoot/small", "0", "-", "-", "-", "-", "0", "0", "0", "0", "3"],
  ]);
});

it("follows a running driver through a shortage", async () => {
  const { cloud, cwd } = await cloudAndClass();
  const { metrics } = await serve("--listen unix:driver.sock --metrics-listen 127.0.0.1:0", { cwd });
  const call = (words: string) => run(`${words} -f class.yaml --endpoint unix:driver.sock`, { cwd });
  expect(await run(`holds --metrics ${metrics}`)).toMatchObject({
    status: 0,
    stdout: "",
    stderr: expect.stringContaining("no call for any class"),
  });

  cloud.setCapacity("full");
  await call("create a");
  await call("create b");
  const [hold] = objects((await run(`holds --metrics http://${metrics} -o json`)).stdout);
  expect(hold).toEqual({
    ...{ name: "sample", namespace: "default", provider: "openstack", held: true, waiting: 2, outOf: ["hosts"] },
    ...{ since: expect.any(String), nextAttempt: expect.any(String) },
    ...{ kept: { port: 1, volume: 1 }, keptGiB: cloud.sampleClass().providerSpec.spec.rootDiskSize },
    ...{ made: { port: 1, volume: 1, server: 1 }, reused: {}, released: {}, swept: {} },
  });
  expect(Date.parse(hold.nextAttempt) - Date.parse(hold.since)).toBeCloseTo(600_000, -1);

  await call("delete a b");
  expect(await run(`holds --metrics ${metrics}`)).toEqual({ status: 0, stdout: "", stderr: "No class is on hold.\n" });
  expect(await run(`holds --metrics http://${metrics}/typo`)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("/typo: 404"),
  });
});

it.each([
  ["", "", "standard input has no mcm_driver_ series"],
  ["", "go_goroutines 7\n", "standard input has no mcm_driver_ series"],
  ["", 'mcm_driver_classes_on_hold{provider="openstack"} 1\n', "from an older driver"],
  ["", `# cut off\n${series("classes_on_hold", 1).slice(0, 40)}`, "line 2 of standard input is not a sample"],
  ["--metrics pod", "", '--metrics must be HOST:PORT, not "pod"'],
  ["--metrics http://", "", "--metrics must be HOST:PORT or a URL"],
])("never takes a wrong page for one without holds: %s %j", async (flags, input, message) => {
  expect(await run(`holds ${flags}`, { input })).toEqual({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});
