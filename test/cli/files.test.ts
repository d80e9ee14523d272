import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseAllDocuments, stringify } from "yaml";
import { MAX_FILE_BYTES } from "../../src/cli/files.js";
import { loadClass, type Needs } from "../../src/cli/manifests/load.js";
import { formatManifests } from "../../src/cli/manifests/write.js";
import type { ClassOptions } from "../../src/cli/options.js";
import { UsageError } from "../../src/cli/usage.js";
import { parseYaml } from "../../src/cli/yaml/parse.js";
import { secretText } from "../../src/kit/schema.js";
import { folderWith, lineOf } from "./command.js";

const PASSWORD = "hunter2-hunter2";
const base64 = (text: string) => Buffer.from(text).toString("base64");

const CREDENTIALS = `apiVersion: v1
kind: Secret
metadata:
  name: cloud
  namespace: garden
data:
  password: ${base64(PASSWORD)}
`;
const USER_DATA = `apiVersion: v1
kind: Secret
metadata:
  name: pool
  namespace: garden
stringData:
  userData: |
    #!/bin/sh
    echo hello
`;
const CLASS = `apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineClass
metadata:
  name: pool
  namespace: garden
  annotations:
    mcm-driver.retry-now: 1767139200
    unrelated: "1"
provider: Any
nodeTemplate:
  zone: a
secretRef:
  name: pool
  namespace: garden
credentialsSecretRef:
  name: cloud
providerSpec:
  size: 50
  tags:
    role: "1"
`;
const CLEAN = [CREDENTIALS, USER_DATA, CLASS].join("---\n");
const items = parseAllDocuments(CLEAN).map((document) => document.toJS());
const served = items.map((item) => ({ ...item, metadata: { ...item.metadata, uid: "1", resourceVersion: "7" } }));
const list = { apiVersion: "v1", kind: "List", items: served, metadata: { resourceVersion: "" } };

async function load(
  texts: string | Buffer | string[],
  options: Partial<ClassOptions> = {},
  needs: Needs = "everything",
) {
  const files = Object.fromEntries([texts].flat().map((text, index) => [`${index}.yaml`, text]));
  const folder = folderWith(files);
  const filename = Object.keys(files).map((name) => join(folder, name));
  const { machineClass, secret } = await loadClass({ filename, output: "text", logLevel: "silent", ...options }, needs);
  return {
    ...machineClass,
    providerSpec: JSON.parse(machineClass.providerSpec.toString()),
    secret: { ...secretText(secret.data), userData: secret.data.userData?.toString() },
  };
}

async function refusal(...input: Parameters<typeof load>) {
  const error = await load(...input).catch((caught) => caught);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).not.toContain("hunter2");
  expect(error.message).not.toContain(base64(PASSWORD).slice(0, 8));
  return error.message as string;
}

describe("files as people save them", () => {
  it.each<[string, string | string[]]>([
    ["a clean file", CLEAN],
    ["a file for each object", [CLASS, USER_DATA, CREDENTIALS]],
    ["kubectl get -o yaml", stringify(list)],
    ["kubectl get -o json", JSON.stringify(list, null, 4)],
    ["JSON with tabs, CRLF and a BOM", `\ufeff${JSON.stringify(list, null, "\t").replaceAll("\n", "\r\n")}`],
    ["kinds in another letter case", stringify(list).replace(/(?<=kind: ).*/g, (kind) => kind.toUpperCase())],
    ["a bare array", JSON.stringify(items)],
    ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
    ["CR", CLEAN.replaceAll("\n", "\r")],
    ["a BOM", `\ufeff${CLEAN}`],
    ["files with a BOM each, joined", [CREDENTIALS, USER_DATA, CLASS].map((text) => `\ufeff${text}`).join("---\n")],
    ["a kind that only resembles ours", `kind: AWSMachineClass\nspec: {}\n---\n${CLEAN}`],
    ["comments", `# top\n${CLEAN.replace("size: 50", "size: 50 # GB\n# between")}`],
    ["empty documents", `---\n---\n# nothing\n---\n${CLEAN}---\n...\n`],
    ["unrelated objects", `kind: ConfigMap\ndata: {a: 1}\n---\nplain text\n---\n${CLEAN}`],
    [
      "a Secret of that name in another namespace",
      [CLEAN, CREDENTIALS.replace("garden", "x").replace(/d: .*\n$/, "d: eA==")],
    ],
    ["a Secret without a namespace", CLEAN.replace("  namespace: garden\n", "")],
    ["the same objects twice", [CLEAN, CLEAN]],
    ["a value with a trailing newline", CLEAN.replace(base64(PASSWORD), base64(`${PASSWORD}\n`))],
    ["wrapped base64", CLEAN.replace(base64(PASSWORD), `|\n    ${base64(PASSWORD).replace(/.{8}/, "$&\n    ")}`)],
    ["stringData over data", CLEAN.replace(base64(PASSWORD), `b2xk\nstringData:\n  password: ${PASSWORD}`)],
    ["an anchor and a merge key", CLEAN.replace("  size: 50\n", "  <<: &base {size: 50}\n")],
  ])("reads %s", async (_, texts) => {
    expect(await load(texts)).toEqual({
      name: "pool",
      namespace: "garden",
      provider: "Any",
      zone: "a",
      annotations: { "mcm-driver.retry-now": "1767139200" },
      providerSpec: { size: 50, tags: { role: "1" } },
      secret: { password: PASSWORD, userData: "#!/bin/sh\necho hello\n" },
    });
  });

  it("reads unquoted words as kubectl does", () => {
    const [document] = parseYaml("[yes, off, 0755, 2024-01-01, e1000, 52:54:00:12:34:56, 1.10]", "f");
    expect(document?.value).toEqual([true, false, 0o755, "2024-01-01", "e1000", "52:54:00:12:34:56", 1.1]);
  });

  // The values are those of sigs.k8s.io/yaml v1.6.0.
  it.each<[string, unknown]>([
    ["12e03456", "12e03456"],
    ["-1e999", "-1e999"],
    ["0x10000000000000000", "0x10000000000000000"],
    ["1_000", 1000],
    ["0b11", 3],
    ["-0X1f", -31],
    ["-017", -15],
    ["089", 89],
    ["12e03", 12_000],
    ["_1", "_1"],
    ["Null", null],
    ["nULL", "nULL"],
    ["!!str 1", "1"],
    ['!!int "1"', 1],
  ])("reads %s as %j", (text, value) => {
    expect(parseYaml(`a: ${text}`, "f")[0]?.value).toEqual({ a: value });
  });

  it("keeps the commit that Helm writes without quotes", async () => {
    const { providerSpec } = await load(CLEAN.replace('role: "1"', "commit: 12e03456"));
    expect(providerSpec.tags).toEqual({ commit: "12e03456" });
  });

  it("finds the text and the line of a value behind an alias or a merge key", () => {
    const text = "a: &a {x: &n 007, y: 1}\nb: &n 1.10\nc: {<<: [*a, {x: 2}], y: 3}\nd: *n";
    const [document] = parseYaml(text, "f");
    const found = [["c", "x"], ["c", "y"], ["d"]].map((path) => document?.at(...path));
    expect(found.map((one) => [one?.value, one?.typed, one?.position.line])).toEqual([
      [7, "007", 1],
      [3, "3", 3],
      [1.1, "1.10", 4],
    ]);
  });

  it.each([
    ["size: .inf", "size: is not a finite number"],
    ["size: -.INF", "size: is not a finite number"],
    ["size: [1, .nan]", "size[1]: is not a finite number"],
    ["size: 12345678901234567891", "size: is too large a number"],
    ["on: x", "on: kubectl reads this key as true"],
    ["1.10: x", "1.10: kubectl reads this key as 1.1"],
    ["null: x", "null: kubectl reads this key as null"],
  ])("refuses a create with %s, and no other call", async (line, fault) => {
    const text = CLEAN.replace("size: 50", line);
    expect(await refusal(text)).toContain(`:${lineOf(CLEAN, "size: 50")}: providerSpec.${fault}`);
    expect((await load(text, {}, "credentials")).providerSpec.tags).toEqual({ role: "1" });
  });

  it("reads back every text that it writes", () => {
    const text = fc.oneof(fc.string(), fc.constantFrom("on", "007", "1e3", "null", "a: b", "<<", "x\n y\n"));
    const property = fc.property(text, (value) => {
      const written = formatManifests({ provider: "Any", providerSpec: { value }, secret: { value }, zone: "" });
      const [secret, machineClass] = parseYaml(written, "f");
      expect(secret?.at("stringData", "value").value).toBe(value);
      expect(machineClass?.at("providerSpec", "value").value).toBe(value);
    });
    fc.assert(property, { seed: 1 });
  });

  it("needs no user data for a call that creates nothing", async () => {
    expect((await load([CLASS, CREDENTIALS], {}, "credentials")).secret).toEqual({ password: PASSWORD });
  });

  it("takes the user data from a file", async () => {
    const userData = join(folderWith({ script: "#!/bin/bash\r\n" }), "script");
    expect((await load([CLASS, CREDENTIALS], { userData })).secret.userData).toBe("#!/bin/bash\r\n");
  });

  it("picks one of several classes only by name", async () => {
    const files = [CLEAN, CLASS.replace("name: pool", "name: other")];
    expect((await load(files, { class: "other" })).name).toBe("other");
    expect((await load(files, { class: "garden/pool" })).name).toBe("pool");
    expect(await refusal(files)).toContain("choose one with --class: garden/pool, garden/other");
    expect(await refusal(files, { class: "othr" })).toContain('did you mean "other"');
    expect(await refusal(files, { class: "gardn/other" })).toContain('did you mean "garden/other"');
  });
});

describe("a faulty file", () => {
  const withPassword = (text: string) => CLEAN.replace(base64(PASSWORD), text);
  const line = lineOf(CLEAN, "password:");

  it.each<[string, string | Buffer | string[], string | RegExp]>([
    [
      "a missing Secret",
      [CLASS, USER_DATA],
      "credentialsSecretRef: the files hold no Secret garden/cloud, only pool; add it",
    ],
    ["a Secret with no name", CLEAN.replace("name: cloud", "name:"), "only one without a name, pool"],
    ["a misspelt Secret", CLEAN.replace("name: cloud", "name: clout"), /did you mean "clout", at .*:4\?\)$/],
    [
      "a misspelt kind of Secret",
      CLEAN.replace("Secret", "Secert"),
      ':2 has the kind "Secert" (did you mean "Secret"?)',
    ],
    ["a Secret with no kind", CLEAN.replace("kind:", "Kind:"), ':1 lacks "kind: Secret"'],
    [
      "a misspelt kind of class",
      CLEAN.replace("MachineClass", "MachineClas"),
      `:${lineOf(CLEAN, "MachineClass")}: kind: the object has the kind "MachineClas" (did you mean "MachineClass"?)`,
    ],
    [
      "a misspelt namespace",
      [CREDENTIALS.replace("garden", "x"), CLEAN.replace("garden", "gardne")],
      /only gardne\/cloud, at .*1.yaml:5$/,
    ],
    ["a merge of text", CLEAN.replace("size: 50", "<<: text"), '"<<" can merge only maps'],
    ["a Secret in another namespace", CLEAN.replace("garden", "x"), "no Secret garden/cloud, only x/cloud"],
    ["plain text under data", withPassword(PASSWORD), `:${line}: secret.password: is not valid base64`],
    ["a number as a value", withPassword("12345678"), `:${line}: secret.password: must be a string, not a number`],
    ["an open quote", withPassword(`"${PASSWORD}`), "not valid YAML"],
    ["a value that starts with !", withPassword(`!${PASSWORD}`), `:${line}: not valid YAML: a value starts with "!"`],
    ["a value that starts with *", withPassword(`*${PASSWORD}`), `:${line}: a value starts with "*"`],
    ["a value with a colon", withPassword(`${PASSWORD}: x`), `:${line}: not valid YAML`],
    ["a tab", CLEAN.replace("  password", "\tpassword"), "a tab is used to indent"],
    ["a Markdown fence", `\`\`\`yaml\n${CLEAN}\`\`\`\n`, ":1: not valid YAML: this is a Markdown code fence"],
    ["a non-breaking space", CLEAN.replace("name: ", "name:\u00a0"), ":4: not valid YAML: a non-breaking space"],
    [
      "a non-breaking indent",
      CLEAN.replace("  password", "\u00a0 password"),
      `:${line}: not valid YAML: a non-breaking`,
    ],
    [
      "a comment in JSON",
      JSON.stringify(list, null, 2).replace("\n", "\n  // note\n"),
      ":2: not valid YAML: JSON has no",
    ],
    ["JSON objects in a row", items.map((item) => JSON.stringify(item, null, 2)).join("\n"), "put them in an array"],
    ["a forgotten ---", CREDENTIALS + CLASS, 'between two objects, put a line with "---"'],
    ["an unrendered template", withPassword("{{ .Values.password }}"), "unrendered {{ template }}"],
    ["two differing copies", [CLEAN, CLASS.replace("50", "60")], "MachineClass pool is also at"],
    ["no class", CREDENTIALS, 'no object with "kind: MachineClass", only Secret'],
    ["nothing", "", 'no object with "kind: MachineClass"'],
    ["UTF-16", Buffer.from(`\ufeff${CLEAN}`, "utf16le"), "is not UTF-8 text"],
  ])("with %s gets the cause, and shows no secret", async (_, texts, cause) => {
    expect(await refusal(texts)).toMatch(cause);
  });

  it("that does not exist is named", async () => {
    const file = join(folderWith(), "absent.yaml");
    expect(await refusal([], { filename: [file] })).toBe(`cannot read ${file}: no such file or directory`);
  });
});

describe("limits", () => {
  const levels = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`);
  const merges = levels.map((level) => level.replace(/\[.*/, "{<<: $&}"));

  it.each([
    ["size", "#".repeat(MAX_FILE_BYTES + 1), "is larger than the limit of 8 MiB"],
    ["depth of brackets", "[".repeat(1_000_000), "nests deeper than 64 levels"],
    ["depth of a block", `${"- ".repeat(100_000)}x`, "nests deeper than 64 levels"],
    ["depth of maps", `${"{a: ".repeat(10_000)}${"}".repeat(10_000)}`, "nests deeper than 64 levels"],
    ["depth of a block with wide gaps", `${"-  ".repeat(20_000)}x\n- y`, "nests deeper than 64 levels"],
    ["an alias bomb", ["a0: &a0 x", ...levels].join("\n"), "aliases expand the file to over 16 MiB"],
    ["a circular alias", "a: &a [*a]", "names no earlier anchor"],
    ["a bomb of empty maps", ["a0: &a0 {}", ...merges].join("\n"), "aliases expand the file to over 16 MiB"],
    ["depth, by one level", `${"{a: ".repeat(65)}x${"}".repeat(65)}`, "nests deeper than 64 levels"],
    ["the number of documents", "---\n".repeat(10_001), "over 10000 documents"],
    ["the number of objects", "- kind: Secret\n".repeat(2001), "over 2000 MachineClasses and Secrets"],
    ["the number of tokens", `[${"1,".repeat(300_000)}]`, "over 400000 YAML tokens"],
  ])("refuses a file past the limit on %s", async (_, text, cause) => {
    expect(await refusal(text)).toContain(cause);
  });
});
