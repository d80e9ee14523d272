/** What `check` warns of in a class that the driver itself could serve. Examples are checked offline only. */
import { describe, expect, it, onTestFinished } from "vitest";
import { parseAllDocuments, stringify } from "yaml";
import { formatManifests } from "../../src/cli/manifests/write.js";
import { simulators } from "../../src/cli/registry.js";
import { systemClock } from "../../src/support/clock.js";
import { CLASS_EXAMPLES, example } from "../support/examples.js";
import { cloudAndClass } from "./cloud.js";
import { folderWith, lineOf, objects, run } from "./command.js";

const OF_EACH_PROVIDER = [
  "openstack/image-boot.yaml",
  "proxmox/shared-storage.yaml",
  "stackit/class.yaml",
  "vsphere/machine-class.yaml",
  "external/class.yaml",
];
const NAMES = { instanceType: "s", region: "r", zone: "z" };

async function warnings(input: string, flags = "--offline", options = {}) {
  const { status, stdout, stderr } = await run(`check -f - -o json ${flags}`, { input, ...options });
  expect(status, stdout + stderr).toBe(0);
  expect(stdout + stderr).not.toContain("hunter2");
  return objects(stdout).flatMap(({ level, field, message }) => (level === "ok" ? [] : `${field}: ${message}`));
}

/** The example with more in its class, its providerSpec, and the Secret that has its user data. */
function changed(file: string, { spec = {}, secret = {}, labels = {}, ...fields }) {
  const all = parseAllDocuments(example(file)).map((document) => document.toJS());
  const machineClass = all.find(({ kind }) => kind === "MachineClass");
  const main = all.find(({ stringData }) => stringData?.userData);
  Object.assign(machineClass, fields);
  Object.assign(machineClass.providerSpec, spec);
  Object.assign(main.stringData, secret);
  main.metadata.labels = labels;
  return all.map((object) => stringify(object, { version: "1.1" })).join("---\n");
}

const starting = (...starts: string[]) => starts.map((start) => expect.toSatisfy((text) => text.startsWith(start)));
const sized = (cpu: unknown, memory: unknown) => ({ ...NAMES, capacity: { cpu, gpu: 0, memory } });

it.each(CLASS_EXAMPLES)("has no warning for %s", async (file) => {
  expect(await warnings(example(file))).toEqual([]);
});

it.each(OF_EACH_PROVIDER)("reads the user data, the Secret's keys and the nodeTemplate of %s", async (file) => {
  const secret = { userData: "runcmd: [hunter2]\n", spare: "hunter2" };
  expect((await warnings(changed(file, { secret, nodeTemplate: { capacity: {}, ...NAMES } }))).sort()).toEqual(
    starting(
      ...["cpu", "gpu", "memory"].map((name) => `nodeTemplate.capacity.${name}: is required; MCM's controller`),
      "secret.spare: is ignored: neither the driver nor MCM",
      "secret.userData: has no <<BOOTSTRAP_TOKEN>>",
      "secret.userData: looks like a cloud-config",
    ),
  );
});

describe("the user data", () => {
  it("is that of --user-data, byte for byte", async () => {
    const cwd = folderWith({ boot: "\ufeff#cloud-config\na: <<BOOTSTRAP_TOKEN>>\n" });
    expect(await warnings(example("external/class.yaml"), "--offline --user-data boot", { cwd })).toEqual(
      starting("secret.userData: starts with a byte order mark"),
    );
  });

  it("is decoded where the provider passes base64 on as such", async () => {
    const secret = { userData: btoa("#cloud-config\na: <<BOOTSTRAP_TOKEN>>\n") };
    expect(await warnings(changed("openstack/image-boot.yaml", { secret }))).toEqual(
      starting("secret.userData: has <<BOOTSTRAP_TOKEN>> inside gzip or base64"),
    );
  });

  it("is the providerSpec's where that replaces the Secret's", async () => {
    const changes = { spec: { userData: '{"ignition":' }, secret: { userData: "runcmd: []" } };
    expect(await warnings(changed("stackit/class.yaml", changes))).toEqual(
      starting("providerSpec.userData: is JSON that is cut off"),
    );
  });

  it("is not judged where no guest gets it", async () => {
    const changes = { spec: { vapp: { properties: { a: "b" } } }, secret: { userData: "runcmd: []" } };
    expect(await warnings(changed("vsphere/machine-class.yaml", changes))).toEqual([]);
  });

  it("is missed where only MCM needs it", async () => {
    expect(await warnings(changed("stackit/class.yaml", { secret: { userData: undefined } }))).toEqual(
      starting("secret.userData: is absent"),
    );
  });
});

it("takes only a near miss for a mistake in the Secret that Gardener shares", async () => {
  const secret = { nsxtUsername: "hunter2", caCerts: "hunter2" };
  const labels = { "gardener.cloud/purpose": "cloudprovider" };
  expect(await warnings(changed("vsphere/machine-class.yaml", { secret, labels }))).toEqual([
    'secret.caCerts: is ignored (did you mean "caCert"?)',
  ]);
});

describe("the nodeTemplate", () => {
  it("has its faults told by field and line, and fails no check", async () => {
    const { cwd, manifests } = await cloudAndClass((text) =>
      text
        .replace("512Mi", "512MB")
        .replace("instanceType", "instancetype")
        .replace(/ zone: .*/, " zone: 1"),
    );
    const { status, stdout } = await run("check -f class.yaml", { cwd });
    const at = (part: string) => `warning class.yaml:${lineOf(manifests, part)}: nodeTemplate.`;
    expect([status, stdout.match(/^warning.*/gm)]).toEqual([
      0,
      starting(
        `${at("nodeTemplate")}instanceType: is required; MCM's CRD refuses the class`,
        `${at("512MB")}capacity.memory: must be a whole number, or a quantity`,
        `${at("instancetype")}instancetype: is ignored (did you mean "instanceType"?)`,
        `${at(" zone:")}zone: must be a string`,
      ),
    ]);
  });

  it.each([
    ["proxmox/shared-storage.yaml", { cores: 3, sockets: 2, memoryMiB: 8192 }],
    ["vsphere/machine-class.yaml", { numCpus: 6, memory: 8192 }],
  ])("is held against the size that %s states", async (file, spec) => {
    const of = (cpu: unknown, memory: string) => warnings(changed(file, { spec, nodeTemplate: sized(cpu, memory) }));
    expect(await of(6, "8Gi")).toEqual([]);
    expect(await of("6000m", "7600Mi")).toEqual([]);
    const mismatches = starting(
      "nodeTemplate.capacity.cpu: does not match the machines' 6 CPUs",
      "nodeTemplate.capacity.memory: does not match the machines' 8192 MiB",
    );
    expect(await of(3, "8192")).toEqual(mismatches);
    expect(await of("8", "9Gi")).toEqual(mismatches);
  });

  it.each(Object.entries(simulators))("is held against the size of a machine on %s, once", async (_, load) => {
    const simulator = await (await load())({ clock: systemClock });
    onTestFinished(() => simulator.close());
    const sample = simulator.sampleClass();
    const input = formatManifests({ ...sample, nodeTemplate: sized("64", "1Ti") });
    expect(await warnings(input, "", { env: sample.env })).toEqual(
      starting("nodeTemplate.capacity.cpu: does not match", "nodeTemplate.capacity.memory: does not match"),
    );
  });
});
