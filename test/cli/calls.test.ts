import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { BOOTSTRAP_TOKEN, mentions, withMachineName } from "../../src/cli/calls/user-data.js";
import { cloudAndClass } from "./cloud.js";
import { objects, run, serve, start } from "./command.js";

/** `create` warns of the placeholder. */
const withoutToken = (manifests: string) => manifests.replace(BOOTSTRAP_TOKEN, "now");

describe("create, status, list and delete", () => {
  it("take machines through their life, as JSON, on a driver that runs elsewhere", async () => {
    const { cloud, cwd } = await cloudAndClass();
    const { address } = await serve("--listen unix:s", { cwd });
    const call = async (words: string) => {
      const { status, stdout } = await run(`${words} -f class.yaml -o json --endpoint ${address}`, { cwd });
      return { status, lines: objects(stdout).sort((a, b) => a.name.localeCompare(b.name)) };
    };

    const created = await call("create worker-1 worker-2");
    const servers = [...cloud.state().servers.values()].sort((a, b) => a.name.localeCompare(b.name));
    const listed = servers.map(({ name, id }) => ({ name, providerID: `openstack:///${cloud.env.region}/${id}` }));
    expect(listed).toHaveLength(2);
    expect(created).toEqual({
      status: 0,
      lines: listed.map((one) => ({ ...one, nodeName: one.name, addresses: expect.any(Array) })),
    });
    expect(await call("status worker-1")).toEqual({ status: 0, lines: [created.lines[0]] });
    expect(await call("list")).toEqual({ status: 0, lines: listed });
    expect((await call("delete worker-1 worker-2")).status).toBe(0);
    expect(cloud.inventory()).toEqual({ servers: 0, volumes: 0, ports: 0 });
    expect(await call("status worker-1")).toEqual({
      status: 1,
      lines: [{ name: "worker-1", code: "NotFound", message: expect.any(String) }],
    });
  });

  it("write plain text to a pipe, and mark leftovers in the table", async () => {
    const { cloud, cwd, manifests } = await cloudAndClass(withoutToken);
    const created = await run("create worker-1 -f -", { input: manifests });
    expect(created).toEqual({
      status: 0,
      stdout: expect.stringMatching(/^worker-1 created: openstack:.*\n$/),
      stderr: "",
    });
    cloud.capacity("full");
    expect(await run("create worker-2 -f class.yaml", { cwd })).toEqual({
      status: 1,
      stdout: "",
      stderr: expect.stringMatching(/^error: worker-2: ResourceExhausted: .*\n$/),
    });
    const { stdout } = await run("list -f class.yaml", { cwd });
    expect(stdout).toMatch(/^NAME +PROVIDER ID +KIND\nworker-1 +openstack:\S+ +machine\nworker-2 +\S+ +leftover\n$/);
  });

  it("end on Ctrl-C with the call's error", async () => {
    const { cloud, cwd } = await cloudAndClass();
    cloud.delay("volume", 3600);
    const { child, ended } = start("create worker-1 -f class.yaml", { cwd });
    await expect.poll(() => cloud.inventory().volumes, { timeout: 60_000 }).toBe(1);
    child.kill("SIGINT");
    expect(await ended).toMatchObject({ status: 1, stderr: expect.stringContaining("worker-1: Canceled") });
  });

  it("log in from clouds.yaml in the working folder, or from OS_*", async () => {
    const { cloud, cwd } = await cloudAndClass((text) => text.slice(text.indexOf("---\n")));
    const { authURL, user, project, domain } = cloud.env;
    const auth = {
      auth_url: authURL,
      username: user.name,
      password: user.password,
      project_id: project.id,
      user_domain_name: domain.name,
    };
    writeFileSync(join(cwd, "clouds.yaml"), stringify({ clouds: { simulated: { auth } } }));
    const env = Object.fromEntries(Object.entries(auth).map(([key, value]) => [`OS_${key.toUpperCase()}`, value]));

    const checked = await run("check -f class.yaml --os-cloud simulated --user-data -", { cwd, input: "#!/bin/sh" });
    expect(checked).toMatchObject({ status: 0, stdout: expect.stringContaining("clouds.yaml:2: secret: logged in") });
    expect(await run("list -f class.yaml", { cwd, env })).toEqual({
      status: 0,
      stdout: "",
      stderr: "sample: the files hold no credentials; using the OS_* variables\nNo machines found.\n",
    });
    expect(cloud.tally().logins).toBe(2);
  });
});

describe("bad input", () => {
  it("gets one error with every faulty field, and no request", async () => {
    const { cloud, cwd } = await cloudAndClass((text) =>
      withoutToken(text).replace("flavorName", "flavourName").replace("authURL", "url"),
    );
    const { status, stderr } = await run("create Worker_1 -f class.yaml", { cwd });
    expect(status).toBe(1);
    expect(stderr.trimEnd().split("\n")).toHaveLength(1);
    for (const part of ["InvalidArgument", "machine.name", 'did you mean "flavorName"', "secret.authURL"]) {
      expect(stderr).toContain(part);
    }
    expect(cloud.requests).toEqual([]);
  });

  it("names a mistyped flavor, and promises no attempt, since none would mend it", async () => {
    const { cwd, writes } = await cloudAndClass((text) => text.replace(/flavorName: .*/, "$&x"));
    const { status, stderr } = await run("create worker-1 -f class.yaml", { cwd });
    expect([status, stderr]).toEqual([1, expect.stringMatching(/ResourceExhausted: .*flavorName.*did you mean/)]);
    expect(stderr).not.toMatch(/attempt|wait|retr/i);
    expect(writes()).toEqual([]);
  });

  it.each([
    ["delete a -f class.yaml --provider-id=", "--provider-id must not be empty"],
    ["delete a b -f class.yaml --provider-id x", "give one name"],
    ["create a -f - --user-data -", "not both"],
    ["list -f class.yaml -o yaml", "text, json"],
  ])("%s is wrong usage", async (words, cause) => {
    const { cloud, cwd } = await cloudAndClass();
    expect(await run(words, { cwd })).toEqual({ status: 2, stdout: "", stderr: expect.stringContaining(cause) });
    expect(cloud.requests).toEqual([]);
  });
});

describe("user data", () => {
  it("gets the machine's name in both spellings, and keeps every other byte", () => {
    const around = (text: string) => Buffer.concat([Buffer.from([0xff, 0x8b]), Buffer.from(text)]);
    const secret = { data: { userData: around("<<MACHINE_NAME>> %3C%3CMACHINE_NAME%3E%3E <<BOOTSTRAP_TOKEN>>") } };
    expect(withMachineName(secret, "w-1").data.userData).toEqual(around("w-1 w-1 <<BOOTSTRAP_TOKEN>>"));
    expect(mentions(secret.data.userData, BOOTSTRAP_TOKEN)).toBe(true);
  });
});
