import { once } from "node:events";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { folderWith, objects, run, start } from "../../../test/cli/command.js";
import { simulators } from "../registry.js";

const PATIENT = { timeout: 100_000 };

async function simulate(args: string, cwd = folderWith()) {
  const started = start(`simulate ${args} --write class.yaml`, { cwd });
  await expect.poll(() => started.output.stderr, PATIENT).toContain("mcm-driver create");
  const exports = readFileSync(join(cwd, "class.yaml"), "utf8").matchAll(/^# export (\w+)=(.*)$/gm);
  const env = Object.fromEntries([...exports].map(([, name, value]) => [name, value]));
  return { ...started, cwd, call: (line: string) => run(`${line} -f class.yaml -o json`, { cwd, env }) };
}

it.each(Object.keys(simulators))("writes a private class that passes the check against %s", async (provider) => {
  const { call, cwd, child, ended } = await simulate(provider);
  expect(await call("check")).toMatchObject({ status: 0 });
  expect(statSync(join(cwd, "class.yaml")).mode & 0o777).toBe(0o600);
  child.kill("SIGINT");
  expect(await ended).toMatchObject({ status: 0, stdout: "" });
});

it("has no capacity for as long as it is told, and shows the requests", async () => {
  const { call, output } = await simulate("openstack --full-for 1h --log-requests");
  expect(objects((await call("create worker-1")).stdout)).toMatchObject([{ code: "ResourceExhausted" }]);
  await expect.poll(() => output.stderr, PATIENT).toContain("202 POST /compute/v2.1/servers\n");
});

it("has capacity after that", async () => {
  const { call, output } = await simulate("openstack --full-for 1ms");
  await expect.poll(() => output.stderr, PATIENT).toContain("There is capacity again.");
  expect(objects((await call("create worker-1")).stdout)).toMatchObject([{ nodeName: "worker-1" }]);
});

it.each([
  ["aws --write c.yaml", "the provider must be one of"],
  ["openstack --write c.yaml --port 65536", "--port must be"],
  ["openstack --write c.yaml --full-for 5", "--full-for must be"],
  ["openstack --write absent/c.yaml", "cannot write absent/c.yaml: no such file or directory"],
])("refuses %s, and writes nothing", async (args, message) => {
  const cwd = folderWith();
  expect(await run(`simulate ${args}`, { cwd })).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  expect(readdirSync(cwd)).toEqual([]);
});

it("replaces an empty file and its own, and neither a user's nor its own once that was edited", async () => {
  const cwd = folderWith({ "class.yaml": "" });
  const file = join(cwd, "class.yaml");
  for (const provider of ["stackit", "openstack"]) {
    const { child, ended } = await simulate(provider, cwd);
    child.kill("SIGINT");
    await ended;
    writeFileSync(file, `\uFEFF${readFileSync(file, "utf8").replaceAll("\n", "\r\n")}`);
  }
  const edited = readFileSync(file, "utf8").replace("lab.small", "m1.large");
  for (const text of [edited, "kind: MachineClass\n"]) {
    writeFileSync(file, text);
    const result = await run("simulate openstack --write class.yaml", { cwd });
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining("cannot write class.yaml: it exists") });
    expect(readFileSync(file, "utf8")).toBe(text);
  }
});

it("says so when its port is taken", async () => {
  const taken = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void taken.close());
  await once(taken, "listening");
  expect(await run(`simulate openstack --write - --port ${(taken.address() as AddressInfo).port}`)).toEqual({
    status: 1,
    stdout: "",
    stderr: expect.stringContaining("address already in use"),
  });
});
