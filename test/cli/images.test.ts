import { describe, expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { replaceSidecars } from "../../src/cli/images/descriptor.js";
import { parseImage, referenceOf } from "../../src/cli/images/reference.js";
import { run } from "./command.js";

const SIDECAR = "machine-controller-manager-provider-openstack";
const DIGEST = `sha256:${"ab".repeat(32)}`;
const FLAGS = "--repository mine.example.com/driver --tag v2.0.0";

const DESCRIPTOR = `# kept
meta: {schemaVersion: v2}
component:
    name: example.com/extension
    version: v1.55.0
    resources:
    - name: other
      version: '1.10'
      type: ociImage
      access: { type: ociRegistry, imageReference: theirs.example.com/other:1.10 }

    - name: sidecar
      version: v0.27.1   # kept too
      type: ociImage
      relation: external
      access:
        type: ociRegistry
        imageReference: "theirs.example.com/sidecar:v0.27.1"
      labels:
      - {name: imagevector.gardener.cloud/name, value: ${SIDECAR}}
      - name: imagevector.gardener.cloud/repository
        value: theirs.example.com/sidecar
      - name: cloud.gardener.cnudie/migration/original_ref
        value: theirs.example.com/sidecar:v0.27.1
`;
const swapped = (text: string) =>
  text.replaceAll("theirs.example.com/sidecar", "mine.example.com/driver").replaceAll("v0.27.1", "v2.0.0");

function replace(text: string, tag = "v2.0.0") {
  const image = { repository: "mine.example.com/driver", tag };
  return replaceSidecars(text, "d.yaml", { image, sidecars: [SIDECAR], needsAll: true }).text;
}

function withResource(fields: object) {
  return {
    component: {
      name: `example.com/${SIDECAR}`,
      version: "v1",
      resources: [{ name: SIDECAR, type: "ociImage", version: "v1", ...fields }],
    },
  };
}

describe("mcm-driver images", () => {
  it("prints an override for every sidecar, with nothing that would keep it from merging", async () => {
    const { stdout, status } = await run("images --repository localhost:5000/driver --tag 1.10");
    expect(status).toBe(0);
    expect(parse(stdout).images).toEqual(
      ["openstack", "stackit", "vsphere"].map((provider) => ({
        name: `machine-controller-manager-provider-${provider}`,
        repository: "localhost:5000/driver",
        tag: "1.10",
      })),
    );
  });

  it("prints a descriptor from standard input, and warns of its version and its signatures", async () => {
    const input = `${DESCRIPTOR}signatures: [{name: a}]\n`;
    expect(await run(`images ${FLAGS} --component-descriptor -`, { input })).toEqual({
      status: 0,
      stdout: `${swapped(DESCRIPTOR)}signatures: []\n`,
      stderr:
        "warning: example.com/extension has changed but keeps version v1.55.0; if that is published, give a new one with --component-version\n" +
        "warning: the signatures of example.com/extension no longer held and are removed; sign it again\n",
    });
  });

  it("gives the component its new version, with no warning", async () => {
    const flags = `${FLAGS} --component-descriptor - --component-version v1.55.0-swap.1`;
    expect(await run(`images ${flags}`, { input: DESCRIPTOR })).toEqual({
      status: 0,
      stdout: swapped(DESCRIPTOR).replace("v1.55.0", "v1.55.0-swap.1"),
      stderr: "",
    });
  });

  it.each([
    ["--component-version v2", "--component-version needs --component-descriptor"],
    ["--component-descriptor - --component-version 2026.01.15", "--component-version must be like"],
    ["--component-descriptor - --component-version=", "--component-version must be like"],
    [
      "--component-descriptor - --provider openstack --provider stackit",
      "named machine-controller-manager-provider-stackit\n",
    ],
  ])("refuses %s", async (flags, cause) => {
    expect(await run(`images ${FLAGS} ${flags}`, { input: DESCRIPTOR })).toEqual({
      status: 2,
      stdout: "",
      stderr: expect.stringContaining(cause),
    });
  });

  it("prints nothing when the resource is absent", async () => {
    expect(await run(`images ${FLAGS} --provider vSphere --component-descriptor -`, { input: DESCRIPTOR })).toEqual({
      status: 2,
      stdout: "",
      stderr:
        "error: standard input: has no image resource or reference named machine-controller-manager-provider-vsphere\n",
    });
  });
});

describe("a component descriptor", () => {
  it.each([
    ["YAML", DESCRIPTOR],
    ["CRLF", DESCRIPTOR.replaceAll("\n", "\r\n")],
    ["JSON", JSON.stringify(parse(DESCRIPTOR), null, "\t")],
    ["several documents", `component: {resources: []}\n---\n${DESCRIPTOR}`],
    ["schema v3alpha1", DESCRIPTOR.replace("component:", "spec:")],
  ])("as %s keeps every other byte", (_, text) => {
    expect(replace(text)).toBe(swapped(text));
  });

  it.each([stringify, JSON.stringify])("loses a stale digest, and an access of another kind", (format) => {
    const before = { digest: { value: "00" }, access: { type: "localBlob", localReference: "x" }, relation: "local" };
    expect(parse(replace(format(withResource(before)), `v2@${DIGEST}`))).toEqual(
      withResource({
        digest: null,
        access: { type: "ociRegistry", imageReference: `mine.example.com/driver:v2@${DIGEST}` },
        relation: "local",
      }),
    );
  });

  it.each([
    ["1.10", "1.10"],
    [`v2.0.0@${DIGEST}`, "v2.0.0"],
    ["v2.0.0-rc.0", "v2.0.0-rc.0"],
    ["v2.0.0-0a12345", "v2.0.0-0a12345"],
    ["latest", "v0.0.0-tag-latest"],
    ["2026.01.15", "v0.0.0-tag-2026-01-15"],
    ["v0.1.0-0123456", "v0.0.0-tag-v0-1-0-0123456"],
    [DIGEST, "v0.0.0-sha256-abababababab"],
  ])("with tag %s has the version %s", (tag, version) => {
    expect(parse(replace(DESCRIPTOR, tag)).component.resources[1].version).toBe(version);
  });

  it.each([
    ["images: []", "is not a component descriptor"],
    [stringify(withResource({ type: "helmChart" })), `has no image resource or reference named ${SIDECAR}`],
    [stringify(withResource({})), 'd.yaml:5: the resource has no "access"'],
    [
      `name: a.b/c
resources: (( made ))
references: [{name: ${SIDECAR}}]`,
      'd.yaml:2: "resources" must be a list',
    ],
    [`${DESCRIPTOR.replace("version: v0", "version: &v v0")}    also: *v\n`, "shared through a YAML anchor"],
  ])("is refused with the cause: %#", (text, cause) => {
    expect(() => replace(text)).toThrow(cause);
  });
});

describe("an image", () => {
  it("joins a digest with @", () => {
    expect(referenceOf(parseImage("a.example.com/b", DIGEST))).toBe(`a.example.com/b@${DIGEST}`);
  });

  it.each(["", "https://a.example.com/b", "a.example.com/b:v1", "b:5000", "a.example.com/B", "a/b\nc: d"])(
    "cannot have the repository %j",
    (repository) => expect(() => parseImage(repository, "v1")).toThrow("--repository must be"),
  );

  it.each(["", "v1 #x", "v1+build", "sha256:abc", "v1\n"])("cannot have the tag %j", (tag) => {
    expect(() => parseImage("a/b", tag)).toThrow("--tag must be");
  });
});
