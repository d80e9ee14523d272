import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parse, parseAllDocuments, stringify } from "yaml";
import { replaceSidecars, type Swap } from "../../src/cli/images/descriptor.js";
import { versionOf } from "../../src/cli/images/version.js";

const OPENSTACK = "machine-controller-manager-provider-openstack";
const STACKIT = "machine-controller-manager-provider-stackit";
const LABEL = "imagevector.gardener.cloud";
const IMAGE = { repository: "mine.example.com/driver", tag: "v2.0.0" };
const OURS = { type: "ociRegistry", imageReference: "mine.example.com/driver:v2.0.0" };
const THEIRS = { type: "ociRegistry", imageReference: "theirs.example.com/sidecar:v0.27.1" };
const DIGEST = { hashAlgorithm: "SHA-256", normalisationAlgorithm: "jsonNormalisation/v3", value: "00" };
const EXTENSION = { name: "example.com/extension", version: "v1.55.0" };

function swap(text: string, options: Partial<Swap> = {}) {
  return replaceSidecars(text, "d.yaml", { image: IMAGE, sidecars: [OPENSTACK], needsAll: true, ...options });
}

/** An extension's component with these fields, after the swap. */
function swapped(fields: object, options?: Partial<Swap>) {
  return parse(swap(toYaml({ component: { ...EXTENSION, resources: [], ...fields } }), options).text).component;
}

function toYaml(data: unknown) {
  return stringify(data, { aliasDuplicateObjects: false });
}

function label(name: string, value: unknown) {
  return { name: `${LABEL}/${name}`, value };
}

function reference(images?: object[], name = OPENSTACK) {
  const labels = images && { labels: [label("images", { images })] };
  return { name, componentName: `example.com/${name}`, version: "v0.27.1", ...labels };
}

function upstream(fields: object = {}, name = OPENSTACK) {
  const labels = [label("name", name), label("repository", "theirs.example.com/sidecar")];
  return { name, version: "v0.27.1", type: "ociImage", relation: "external", access: THEIRS, labels, ...fields };
}

function ours(fields: object = {}, name = OPENSTACK) {
  const labels = [label("name", name), label("repository", IMAGE.repository)];
  return upstream({ version: "v2.0.0", access: OURS, labels, ...fields }, name);
}

/** The rules of semantic versions, with what OCM relaxes: a leading `v`, and fewer than three numbers. */
function isOcmVersion(version: string) {
  const [, core = "", prerelease] = /^v?([\d.]+)(?:-([0-9A-Za-z.-]+))?$/.exec(version) ?? [];
  const parts = [...core.split("."), ...(prerelease?.split(".") ?? [])];
  return core.split(".").length <= 3 && parts.every((part) => part !== "" && !/^0\d+$/.test(part));
}

describe("a reference to the sidecar's component", () => {
  const BEFORE = `component:
  name: example.com/extension
  version: v1.55.0 # ours
  componentReferences: # what we take from others
  - name: ${OPENSTACK}
    componentName: example.com/${OPENSTACK}
    version: v0.27.1
    labels:
    - name: ${LABEL}/images
      value:
        images:
        - name: ${OPENSTACK}
          sourceRepository: example.com/${OPENSTACK}
          labels: [{name: risk, value: high}]

  # what we build
  resources:
  - {name: chart, version: v1.55.0, relation: local} # last

  # nothing
  sources: []
`;
  const AFTER = `component:
  name: example.com/extension
  version: v1.55.0 # ours
  componentReferences: [] # what we take from others

  # what we build
  resources:
  - {name: chart, version: v1.55.0, relation: local} # last
  - name: ${OPENSTACK}
    version: v2.0.0
    type: ociImage
    relation: external
    access:
      type: ociRegistry
      imageReference: mine.example.com/driver:v2.0.0
    labels:
      - name: ${LABEL}/name
        value: ${OPENSTACK}
      - name: ${LABEL}/repository
        value: mine.example.com/driver
      - name: risk
        value: high

  # nothing
  sources: []
`;

  it.each([
    ["YAML", (text: string) => text],
    ["CRLF", (text: string) => text.replaceAll("\n", "\r\n")],
    ["JSON", (text: string) => JSON.stringify(parse(text), null, 4)],
    ["JSON with tabs", (text: string) => JSON.stringify(parse(text), null, "\t")],
    ["a JSON list", (text: string) => JSON.stringify([parse(text)], null, 2)],
    ["JSON items", (text: string) => JSON.stringify({ items: [parse(text)] }, null, 2)],
    ["v3alpha1", (text: string) => text.replace("component:", "metadata:").replace("  componentR", "spec:\n  r")],
    ["a constructor's list", (text: string) => text.replace("component:\n ", "components:\n-")],
    ["a constructor's one component", (text: string) => text.replace("component:\n", "").replace(/^ {2}/gm, "")],
  ])("in %s becomes a resource, and comments and layout stay", (_, format) => {
    expect(swap(format(BEFORE)).text).toBe(format(AFTER));
    const renewed = format(AFTER).replaceAll("v1.55.0", "v1.56.0");
    expect(swap(format(BEFORE), { componentVersion: "v1.56.0" })).toEqual({ text: renewed, warnings: [] });
  });

  it("leaves a second run nothing to do, so that its signatures stay", () => {
    const text = `${AFTER}signatures: [{name: a}]\n`;
    expect(swap(text)).toEqual({ text, warnings: [] });
  });

  it.each([[undefined], [null], [[]]])("makes the list of resources from %j", (resources) => {
    const componentReferences = [reference([{ name: OPENSTACK }])];
    expect(swapped({ resources, componentReferences }).resources).toEqual([ours()]);
  });

  it("stays for its other images, with its digest", () => {
    const before = { ...reference([{ name: OPENSTACK }, { name: "other" }]), digest: DIGEST };
    expect(swapped({ componentReferences: [before] })).toMatchObject({
      componentReferences: [{ ...reference([{ name: "other" }]), digest: DIGEST }],
      resources: [ours()],
    });
  });

  it("stays, with no image, if its component is not the sidecar's own", () => {
    expect(swapped({ componentReferences: [reference([{ name: OPENSTACK }], "bundle")] })).toMatchObject({
      componentReferences: [reference([], "bundle")],
      resources: [ours()],
    });
  });

  it.each([{ name: "provider" }, { componentName: "example.com/fork" }])(
    "is found without the image label, with a warning: %j",
    (fields) => {
      const other = reference(undefined, "other");
      const { text, warnings } = swap(toYaml({ ...EXTENSION, references: [{ ...reference(), ...fields }, other] }));
      expect(parse(text)).toEqual({ ...EXTENSION, references: [other], resources: [ours()] });
      expect(warnings[0]).toContain("named no image, so see that example.com/extension is the extension");
    },
  );

  it("is replaced beside a sidecar that is a resource", () => {
    const fields = { resources: [upstream({}, STACKIT)], componentReferences: [reference([{ name: OPENSTACK }])] };
    expect(swapped(fields, { sidecars: [OPENSTACK, STACKIT] })).toMatchObject({
      componentReferences: [],
      resources: [ours({}, STACKIT), ours()],
    });
    expect(swapped(fields).resources).toEqual([upstream({}, STACKIT), ours()]);
  });

  it("adds no second resource for the same sidecar", () => {
    expect(swapped({ resources: [upstream()], componentReferences: [reference()] }).resources).toEqual([ours()]);
  });

  it("gives a resource for each target version, each with an identity of its own", () => {
    const images = ["< 1.33", ">= 1.33"].map((targetVersion) => ({ name: OPENSTACK, targetVersion }));
    expect(swapped({ componentReferences: [reference(images)] }).resources).toEqual([
      ours({ labels: [...ours().labels, label("target-version", "< 1.33")] }),
      ours({ labels: [...ours().labels, label("target-version", ">= 1.33")], extraIdentity: { variant: "2" } }),
    ]);
  });

  it("leaves upstream's component alone where the file has it too", () => {
    const theirs = { name: `example.com/${OPENSTACK}`, version: "v0.27.1", resources: [upstream()] };
    const { text } = swap(toYaml({ components: [theirs, { ...EXTENSION, references: [reference()] }] }));
    expect(parse(text).components).toEqual([theirs, { ...EXTENSION, references: [], resources: [ours()] }]);
  });
});

describe("the sidecar's resource", () => {
  it("keeps nothing that describes upstream's image", () => {
    const identity = (version: string, repository: string) => ({
      os: "linux",
      version,
      "imagevector-gardener-cloud+tag": version,
      "imagevector-gardener-cloud+repository": repository,
    });
    const before = upstream({
      extraIdentity: identity("v0.27.1", "theirs.example.com/sidecar"),
      labels: [label("source-repository", "example.com/theirs"), ...upstream().labels],
      srcRefs: [{ identitySelector: { name: "theirs" } }],
      digest: DIGEST,
    });
    expect(swapped({ resources: [before] }).resources).toEqual([
      ours({ extraIdentity: identity("v2.0.0", IMAGE.repository), digest: null }),
    ]);
  });

  it("gets the type and the label without which it would reach no override", () => {
    expect(swapped({ resources: [upstream({ type: "ociArtifact", labels: undefined })] }).resources).toEqual([
      ours({ labels: [label("name", OPENSTACK)] }),
    ]);
  });

  it("gets an access and a version in place of a constructor's input", () => {
    const before = upstream({ access: undefined, version: undefined, relation: undefined, input: { type: "docker" } });
    expect(swapped({ resources: [before] }).resources).toEqual([ours({ relation: undefined })]);
  });

  it("is passed over with a warning if its type is no image's", () => {
    const resources = [upstream(), upstream({ type: "image" }, STACKIT)];
    const { text, warnings } = swap(toYaml({ resources }), { sidecars: [OPENSTACK, STACKIT], needsAll: false });
    expect(parse(text).resources).toEqual([ours(), resources[1]]);
    expect(warnings).toEqual([`the resource ${STACKIT} is not replaced, since its type is not ociImage`]);
  });

  it("stays apart from a twin that differed only by its version", () => {
    const twins = ["v0.26.0", "v0.27.1"].map((version) => upstream({ version, extraIdentity: { version } }));
    expect(swapped({ resources: twins }).resources).toEqual([
      ours({ extraIdentity: { version: "v2.0.0" } }),
      ours({ extraIdentity: { version: "v2.0.0", variant: "2" } }),
    ]);
  });

  it("has a valid version for any tag, and the tag itself if that is one", () => {
    const tags = fc.oneof(
      fc.stringMatching(/^\w[\w.-]{0,20}$/),
      fc.stringMatching(/^v?[01][01.]{0,5}(-[01a.-]{0,4})?$/),
    );
    fc.assert(
      fc.property(tags, (tag) => {
        const version = versionOf({ ...IMAGE, tag });
        expect(isOcmVersion(version)).toBe(true);
        expect(version === tag).toBe(isOcmVersion(tag));
      }),
      { numRuns: 2000 },
    );
  });
});

describe("a new component version", () => {
  const componentVersion = "v1.55.0-swap.1";

  it("is taken by the local resources that had the old one, and by nothing else", () => {
    const fields = (version: string) => ({
      resources: [
        { name: "image", relation: "local", version, extraIdentity: { version }, access: THEIRS, digest: DIGEST },
        { name: "notes", version, input: { type: "file" } },
        { name: "defaulted", input: { type: "file" } },
        { name: "older", relation: "local", version: "v1.0.0" },
        { name: "foreign", relation: "external", version: "v1.55.0" },
        ours({ relation: "local", version }),
      ],
      sources: [{ name: "main", version: "v1.55.0" }],
    });
    expect(swapped(fields("v1.55.0"), { componentVersion })).toEqual({
      ...EXTENSION,
      version: componentVersion,
      ...fields(componentVersion),
    });
  });

  it("is added to a constructor that has none", () => {
    expect(swapped({ version: undefined, resources: [upstream()] }, { componentVersion }).version).toBe(
      componentVersion,
    );
  });

  it("is followed by the file's references, and ends every signature above it", () => {
    const signed = (component: object) => ({ component, signatures: [{ name: "a" }], nestedDigests: [{ name: "b" }] });
    const unsigned = (component: object) => ({ component, signatures: [], nestedDigests: [] });
    const parent = (name: string, child: string, version: string, digest?: unknown) => ({
      name: `example.com/${name}`,
      version: "v9",
      componentReferences: [{ name: child, componentName: `example.com/${child}`, version, digest }],
    });
    const bystander = signed(parent("bystander", "extension", "v1.54.0", DIGEST));
    const documents = [
      signed(parent("root", "landscape", "v9")),
      signed(parent("landscape", "extension", "v1.55.0", DIGEST)),
      signed({ ...EXTENSION, resources: [upstream()] }),
      bystander,
    ];
    const { text, warnings } = swap(documents.map(toYaml).join("---\n"), { componentVersion });
    expect(parseAllDocuments(text).map((document) => document.toJS())).toEqual([
      unsigned(parent("root", "landscape", "v9")),
      unsigned(parent("landscape", "extension", componentVersion, null)),
      unsigned({ ...EXTENSION, version: componentVersion, resources: [ours()] }),
      bystander,
    ]);
    expect(warnings.filter((warning) => warning.endsWith("sign it again"))).toHaveLength(3);
    expect(warnings.filter((warning) => warning.includes("keeps version v9"))).toHaveLength(2);
  });

  it("is refused for two components at once", () => {
    const components = ["a.b/c", "a.b/d"].map((name) => ({ name, version: "v1", resources: [upstream()] }));
    expect(() => swap(toYaml({ components }), { componentVersion })).toThrow("but a.b/c and a.b/d have a sidecar");
  });

  it("is not asked for where a variable stands for it", () => {
    const version = `\${VERSION}`;
    expect(swap(toYaml({ ...EXTENSION, version, resources: [upstream()] }))).toEqual({
      text: toYaml({ ...EXTENSION, version, resources: [ours()] }),
      warnings: [],
    });
  });
});

describe("component-constructor.yaml", () => {
  const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

  it("gives a whole component with the variables of the documented command", () => {
    const settings = [...read("docs/images.md").matchAll(/\b([A-Z]+)=(\S+)/g)];
    const variables = Object.fromEntries(settings.map(([, name, value]) => [name, value]));
    // OCM fills in the variables before it parses, and in comments too.
    const text = read("component-constructor.yaml").replace(/\$\{?(\w+)\}?/g, (_, name) => variables[name] ?? "");
    const access = { type: "ociRegistry", imageReference: "registry.example.com/mcm-driver:v0.1.0" };
    expect(parse(text)).toEqual({
      components: [
        {
          name: "example.com/mcm-driver",
          version: "v0.1.0",
          provider: { name: "example.com" },
          resources: [{ name: "mcm-driver", version: "v0.1.0", type: "ociImage", relation: "local", access }],
        },
      ],
    });
  });
});
