/** docs/proxmox-guide.md from its step 4 on, with its own files, on the simulator, and with a guest that really boots. */
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, inject, it, onTestFailed, onTestFinished } from "vitest";
import { option } from "../../src/simulators/proxmox/guests.js";
import { type ProxmoxSimulator, startProxmoxSimulator } from "../../src/simulators/proxmox/simulator.js";
import { systemClock } from "../../src/support/clock.js";
import { folderWith, objects, run as runCommand } from "../cli/command.js";
import { buildPrograms } from "../e2e/support/build.js";
import { CHART, helm, KUBERNETES_LAB, kubectl, openCluster, RELEASE } from "../e2e/support/cluster.js";
import type { KubeObject } from "../e2e/support/kube.js";
import { ROOT, run } from "../e2e/support/processes.js";
import { CONTROLLER, deployments } from "../e2e/support/release.js";
import { openSite, type Site } from "../e2e/support/site.js";
import { example } from "../support/examples.js";
import { reportIn } from "./console.js";
import { boot, LEASES } from "./qemu.js";

const VALUES = "--values=examples/proxmox/kubeadm/values.yaml";
/** As long as MCM itself waits for a Machine to join. */
const JOINING = { timeoutMs: 1_200_000, intervalMs: 1000 };

it("boots a worker from the driver's ISO, joins it with kubeadm, and removes it", async () => {
  const image = await run(join(ROOT, "test/lab/guest"), ["status"]);
  const apiServer = await run(KUBERNETES_LAB, ["joinable"]);
  const simulator = await startProxmox();
  const { url = "", tokenSecret = "" } = simulator.sampleClass().secret;
  const folder = folderWith({
    "secret.yaml": filledIn("secret.yaml", { PROXMOX_URL: url, TOKEN_SECRET: tokenSecret }),
    "user-data.yaml": filledIn("user-data.yaml", { API_SERVER: apiServer, CA_CERT_HASH: await caCertHash() }),
  });

  /** `mcm-driver`, on the class that the values make. */
  async function driver(namespace: string, args: string) {
    await writeFile(join(folder, "rendered.yaml"), await helm(namespace, "template", RELEASE, CHART, VALUES));
    const input = await kubectl(namespace, "get", "secrets", "proxmox", "user-data", "-o", "yaml");
    return runCommand(`${args} -f rendered.yaml -f -`, { cwd: folder, input });
  }
  async function install(namespace: string): Promise<void> {
    await kubectl(namespace, "create", "-f", join(folder, "secret.yaml"));
    await kubectl(
      namespace,
      "create",
      "secret",
      "generic",
      "user-data",
      `--from-file=userData=${folder}/user-data.yaml`,
    );
    const { status, stdout, stderr } = await driver(namespace, "check");
    expect({ status, report: stdout + stderr }).toEqual({
      status: 0,
      report: expect.stringContaining("0 faults, 0 warnings"),
    });
    await helm(namespace, "install", RELEASE, CHART, VALUES);
  }
  const site = await openSite({ name: "guest", command: inject("command"), kubelet: false, install });
  onTestFinished(() => site.close());
  const { kube, namespace } = site;
  await startAsRendered(site);

  const vms = () => [...simulator.cluster().guests.values()];
  const vm = await site.waitFor("a VM to start", () => vms().find(({ startedAt }) => startedAt !== undefined));
  const forward = { from: apiServer, to: new URL(kube.server).host };
  const qemu = await boot(simulator.cluster(), vm, { image, folder, forward });
  onTestFinished(async () => void (await qemu.stop()));
  onTestFailed(() => console.error(`The end of the guest's console:\n${qemu.log().slice(-12_000)}`));
  function look() {
    if (qemu.hasExited()) throw new Error("qemu has ended");
    return reportIn(qemu.log());
  }
  const report = await site.waitFor("cloud-init to finish", look, JOINING);
  expect(report.warnings).toEqual([]);

  const offset = vm.vmid - 20_000;
  const [ipv4, ipv6] = [`10.0.2.${20 + offset}`, `fd00::${(0x20 + offset).toString(16)}`];
  const macOf = (nic: string) => `${option(vm.config[nic], "virtio")}`.toLowerCase();
  expect(report.nics).toEqual({
    [macOf("net0")]: { name: "eth0", static: [`${ipv4}/24`, `${ipv6}/64`], leased: [] },
    [macOf("net1")]: { name: "eth1", static: [], leased: [`${LEASES.vmbr1}/24`] },
  });
  expect(report.routes).toEqual([
    "default via 10.0.2.1 dev eth0",
    "10.1.0.0/16 via 10.0.2.254 dev eth0",
    "default via fd00::1 dev eth0",
  ]);
  expect(report.resolver).toEqual(["nameserver 10.0.2.3", "search example.com"]);

  const [machine] = await site.waitForMachines(1, "Running", JOINING);
  const name = machine?.metadata.name;
  const providerID = `proxmox://r1/${vm.vmid}`;
  expect(machine?.spec.providerID).toBe(providerID);
  expect(await kube.get("Node", name)).toMatchObject({
    metadata: {
      labels: {
        "topology.kubernetes.io/region": "r1",
        "topology.kubernetes.io/zone": vm.node,
        "node.kubernetes.io/instance-type": "small",
      },
    },
    spec: { providerID },
    status: {
      addresses: [
        { type: "InternalIP", address: ipv4 },
        { type: "Hostname", address: name },
      ],
      // The cloud controller manager takes the VM for gone unless these agree.
      nodeInfo: { systemUUID: option(vm.config.smbios1, "uuid") },
    },
  });
  // The controller copies addresses to a Machine only where there is no Node, so ask the driver as it does.
  const [status] = objects((await driver(namespace, `status ${name} -o json`)).stdout);
  expect(status.addresses.map(({ address }: KubeObject) => address)).toEqual([ipv4, ipv6]);

  await kubectl(namespace, "scale", "machinedeployment", "workers", "--replicas=0");
  await site.waitFor("the VM to stop", () => vm.startedAt === undefined);
  await qemu.stop();
  await site.waitForMachines(0);
  expect(simulator.inventory()).toEqual({ "running VMs": 0, "stopped VMs": 0, ISOs: 0 });
  expect(simulator.tally()).toMatchObject({ "VMs cloned": 1, "VMs destroyed": 1 });
  expect(simulator.cluster().volumes.filter(({ volid }) => volid.includes(`-${vm.vmid}-`))).toEqual([]);
  expect(await kube.get("Node", name)).toBeUndefined();
  const tokens = await kube.in("kube-system").list("Secret");
  expect(tokens.filter(({ data }) => atob(data?.description ?? "").includes(name))).toEqual([]);

  // Each of these waits until MCM has let go of its objects.
  await kubectl(namespace, "delete", "machinedeployments", "--all", "--timeout=10m");
  await kubectl(namespace, "delete", "machineclasses", "--all", "--timeout=10m");
  await kubectl(namespace, "delete", "secrets", "proxmox", "user-data", "--timeout=10m");
  await helm(namespace, "uninstall", RELEASE);
  expect(await kube.list("MachineSet")).toEqual([]);
  expect(site.refusals()).toEqual([]);
});

/** As steps 1 to 3 leave a cluster, with the grant of the second bridge. */
async function startProxmox(): Promise<ProxmoxSimulator> {
  const simulator = await startProxmoxSimulator({ clock: systemClock });
  onTestFinished(simulator.close);
  simulator.access.acl["/sdn/zones/localnetwork/vmbr1"] = ["SDN.Use"];
  // The image has no guest agent, so none ever answers.
  simulator.cluster().durations.boot = Number.POSITIVE_INFINITY;
  return simulator;
}

function filledIn(file: string, words: Record<string, string>): string {
  const text = example(`proxmox/kubeadm/${file}`);
  return Object.entries(words).reduce((filled, [word, value]) => filled.replace(word, value), text);
}

async function caCertHash(): Promise<string> {
  const kubeadm = join(await run(KUBERNETES_LAB, ["bin"]), "kubeadm");
  const admin = `--kubeconfig=${(await openCluster()).kubeconfig}`;
  const command = await run(kubeadm, ["token", "create", "--ttl=1s", "--print-join-command", admin]);
  return `${/sha256:\w+/.exec(command)}`;
}

/** Both programs with the arguments of the installed Deployment, and then those that stand in for being in a pod. */
async function startAsRendered(site: Site): Promise<void> {
  const programs: Record<string, string> = { manager: (await buildPrograms()).manager, sidecar: site.bridge };
  const { containers } = (await deployments(site.kube, site.namespace))[CONTROLLER].spec.template.spec;
  const outside = ["control", "target"].map((cluster) => `--${cluster}-kubeconfig=${site.kubeconfig}`);
  for (const { name, args, env = [] } of containers) {
    const variables = Object.fromEntries(env.map(({ name, value }: KubeObject) => [name, value]));
    const argumentsFor = (port: number) => [...args, ...outside, "--address=127.0.0.1", `--port=${port}`];
    await site.startController(programs[name] ?? name, argumentsFor, variables);
  }
}
