/** The slips at a terminal that must not cost a machine, or lend a login. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { formatManifests } from "../../src/cli/manifests/write.js";
import { startProxmoxSimulator } from "../../src/simulators/proxmox/simulator.js";
import { systemClock } from "../../src/support/clock.js";
import { createAuthority } from "../support/certificates.js";
import { cloudAndClass } from "./cloud.js";
import { folderWith, objects, run, serve } from "./command.js";

describe("delete", () => {
  it("says what would go, what was not there, what went and what stayed", async () => {
    const { cloud, cwd, writes } = await cloudAndClass();
    const call = (words: string) => run(`${words} -f class.yaml`, { cwd });
    await call("create a b");
    const before = writes().length;
    expect(await call("delete a --dry-run")).toEqual({
      status: 0,
      stdout: expect.stringMatching(/^a would be deleted: server \S+, volume \S+, port \S+\n$/),
      stderr: "",
    });
    expect(await call("delete typo")).toMatchObject({ status: 0, stdout: expect.stringMatching(/^typo not found: /) });
    expect(objects((await call("delete typo -o json")).stdout)).toMatchObject([{ deleted: false, found: false }]);
    expect(writes()).toHaveLength(before);

    const removed = ["server", "volume", "port"].map((kind) => ({ kind, id: expect.any(String) }));
    expect(objects((await call("delete a -o json")).stdout)).toEqual([
      { name: "a", deleted: true, found: true, removed, stayed: [], warnings: [] },
    ]);
    cloud.fail("volume-delete", "on");
    const [id] = cloud.state().volumes.keys();
    expect(await call("delete b")).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(
        `^b partly deleted: server \\S+, port \\S+\nb keeps volume ${id}: .*error_deleting`,
      ),
    });
    const again = await call("delete b -o json");
    expect([again.status, ...objects(again.stdout)]).toMatchObject([
      1,
      { deleted: false, stayed: [{ kind: "volume", id }] },
    ]);
  });

  it("and create need --yes for a class from a live cluster, and the reads do not", async () => {
    const finalizers = "$&  finalizers: [machine.sapcloud.io/machine-controller-manager]\n";
    const { cloud, cwd, manifests } = await cloudAndClass((text) =>
      text.replace(/kind: MachineClass\nmetadata:\n/, finalizers),
    );
    writeFileSync(join(cwd, "own.yaml"), manifests.replace(/.*finalizers.*\n/, ""));
    for (const words of ["create a", "delete a", "delete a -f own.yaml"]) {
      expect(await run(`${words} -f class.yaml`, { cwd })).toMatchObject({
        status: 2,
        stderr: expect.stringContaining("--yes"),
      });
    }
    expect(cloud.requests).toEqual([]);
    for (const words of ["create a --yes", "list", "status a", "delete a --dry-run", "delete a --yes"]) {
      expect(await run(`${words} -f class.yaml`, { cwd }), words).toMatchObject({ status: 0 });
    }
    expect(cloud.tally()).toMatchObject({ "servers created": 1, "servers deleted": 1 });
  });
});

describe("the driver's own login", () => {
  /** A Proxmox with somebody's VM, a class whose Secret has no login, and the variables that have one. */
  async function proxmox() {
    const simulator = await startProxmoxSimulator({ clock: systemClock });
    onTestFinished(simulator.close);
    simulator.cluster().addGuest({ vmid: 300, node: "pve1", config: { name: "theirs" } });
    simulator.cluster().sample();
    const { username, password } = simulator.access;
    const cwd = folderWith({
      "class.yaml": formatManifests({ ...simulator.sampleClass(), secret: { userData: "x" } }),
    });
    return { simulator, cwd, env: { PVE_API: simulator.url, PVE_USER: username, PVE_PASSWORD: password } };
  }

  it("is named once on standard error, as are the warnings of a delete", async () => {
    const { cwd, env } = await proxmox();
    const { status, stderr } = await run("delete theirs other -f class.yaml", { cwd, env });
    expect(status).toBe(0);
    expect(stderr.split("\n")).toEqual([
      "taking the endpoint from the variable PVE_API",
      "taking the login from the variable PVE_USER",
      "taking the login from the variable PVE_PASSWORD",
      expect.stringMatching(/^warning: theirs: VM 300 was left alone/),
      "",
    ]);
  });

  it("is named when OS_PASSWORD completes the cloud of --os-cloud", async () => {
    const { cloud, cwd } = await cloudAndClass();
    const auth = { auth_url: cloud.env.authURL, username: "demo", project_name: "demo", user_domain_name: "Default" };
    writeFileSync(join(cwd, "clouds.yaml"), stringify({ clouds: { dev: { auth } } }));
    const result = await run("list -f class.yaml --os-cloud dev", {
      cwd,
      env: { OS_PASSWORD: cloud.env.user.password },
    });
    expect(result).toMatchObject({ status: 0, stderr: expect.stringContaining("from the variable OS_PASSWORD") });
  });

  it("is not lent over TCP without mutual TLS", async () => {
    const { simulator, cwd, env } = await proxmox();
    const { address } = await serve("--listen 127.0.0.1:0", { env });
    const { stdout } = await run(`delete m-1 -f class.yaml -o json --endpoint ${address}`, { cwd });
    expect(objects(stdout)).toMatchObject([
      { code: "Unauthenticated", message: expect.stringContaining("PVE_PASSWORD") },
    ]);
    expect(simulator.requests).toEqual([]);
    const withLogin = await run(`list -f - --endpoint ${address}`, { input: formatManifests(simulator.sampleClass()) });
    expect(withLogin).toMatchObject({ status: 0 });
  });

  it.each([
    ["stackit", "list", { region: "eu01" }, "STACKIT_PRIVATE_KEY"],
    ["external", "list", {}, "MCM_DRIVER_CONTROL_KUBECONFIG"],
    ["vsphere", "create m-1", {}, "VMWARE_MACHINE_PASSWORD"],
  ])("nor is %s's", async (provider, words, providerSpec, variable) => {
    const { address } = await serve("--listen 127.0.0.1:0", {
      env: { [variable]: "ours", STACKIT_IAAS_ENDPOINT: "http://127.0.0.1:1" },
    });
    const input = formatManifests({ provider, providerSpec, zone: "", secret: { userData: "x" } });
    const { stderr } = await run(`${words} -f - --endpoint ${address}`, { input });
    expect(stderr).toMatch(new RegExp(`Unauthenticated: .*${variable}`));
  });

  it("serves a Unix socket, and TCP with mutual TLS", async () => {
    const { cwd, env } = await proxmox();
    const authority = await createAuthority();
    const { cert, key } = await authority.issue("localhost");
    for (const [name, text] of Object.entries({ ca: authority.cert, cert, key })) writeFileSync(join(cwd, name), text);
    for (const [listen, tls] of [
      ["unix:s", ""],
      ["127.0.0.1:0", "--tls-ca ca --tls-cert cert --tls-key key"],
    ]) {
      const { address } = await serve(`--listen ${listen} ${tls}`, { cwd, env });
      expect(await run(`list -f class.yaml --endpoint ${address} ${tls}`, { cwd }), listen).toMatchObject({
        status: 0,
      });
    }
  });
});
