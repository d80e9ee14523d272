import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { userDataFaults } from "./user-data.js";

const TOKEN = "<<BOOTSTRAP_TOKEN>>";
const ENCODED = "%3C%3CBOOTSTRAP_TOKEN%3E%3E";
const BODY = `runcmd:\n  - join ${TOKEN} hunter2\n`;
const CLOUD_CONFIG = `#cloud-config\n${BODY}`;
const IGNITION = JSON.stringify(
  {
    ignition: { version: "3.4.0" },
    storage: { files: [{ path: "/hunter2\u0001\\", mode: -3.5e30, overwrite: true, source: `data:,${ENCODED}` }] },
  },
  null,
  1,
);
const TALOS =
  "version: v1alpha1\nmachine:\n  type: worker\n---\napiVersion: v1alpha1\nkind: HostnameConfig\nhostname: a\n";

function messages(userData: string | Buffer) {
  const bytes = Buffer.from(userData);
  const found = userDataFaults(bytes, { path: ["secret", "userData"], bytes }).map(({ message }) => message);
  expect(found.join()).not.toContain("hunter2");
  return found;
}

/** With either line ending. */
function expectMessages(userData: string | Buffer, ...parts: string[]) {
  expect(messages(userData)).toEqual(parts.map((part) => expect.stringContaining(part)));
  if (typeof userData === "string") expect(messages(userData.replaceAll("\n", "\r\n"))).toEqual(messages(userData));
}

it.each([
  ["a cloud-config", CLOUD_CONFIG],
  ["a header after blank lines, in capitals", `\n  \n#CLOUD-CONFIG\n${BODY}`],
  ["placeholders as values and keys", `#cloud-config\n<<MACHINE_NAME>>: ${TOKEN}\nb: [${TOKEN}]\n`],
  ["a URL-encoded placeholder as a value", `#cloud-config\na: ${ENCODED}\n`],
  ["what cloud-init's YAML allows", `#cloud-config\n---\na: &a {b: !!binary aGk=}\na: {<<: *a}\n${BODY}...\n`],
  ["tabs in text and comments", `${CLOUD_CONFIG}a: |\n  x\n  \ty\nb: "\t" # \t\n`],
  ["a script that writes YAML", `#!/bin/bash\ncat << EOF > f\nusers:\nvariant: x\n${TOKEN}\nEOF\n`],
  ["a template", `## template: jinja\n#cloud-config\n{% if v1.distro %}\nhostname: {{ v1.id }}\n{% endif %}\n${BODY}`],
  ["a template of a script", `## template: jinja\n#!/bin/sh\ncat << EOF\n${BODY}EOF\n`],
  ["an archive", `#cloud-config-archive\n- content: ${TOKEN}\n`],
  ["a boothook", `#cloud-boothook\necho ${TOKEN}\n`],
  ["MIME", `Content-Type: multipart/mixed; boundary="b"\nMIME-Version: 1.0\n\n--b\n\n${CLOUD_CONFIG}--b--\n`],
  ["gzip", gzipSync("#cloud-config\nruncmd: [join]\n")],
  ["an include", "#include\nhttps://example.com/node\n"],
  ["Talos", TALOS],
  ["Talos with a BOM", `\ufeff${TALOS}`],
  ["Ignition", IGNITION],
  ["Ignition that fetches its config", '{"ignition":{"config":{"merge":[{"source":"https://example.com/node"}]}}}'],
  ["a format of another guest", `[settings.kubernetes]\nbootstrap-token = "${TOKEN}"\n`],
])("passes %s", (_, userData) => expectMessages(userData));

it.each([
  ["no header", BODY, 'unless it starts with "#cloud-config"'],
  ["a space in the header", `# cloud-config\na: ${TOKEN}\n`, 'unless it starts with "#cloud-config"'],
  ["a comment before the header", `# worker\n${CLOUD_CONFIG}`, 'unless it starts with "#cloud-config"'],
  ["a template with no header", `## template: jinja\n${BODY}`, "after the template's line"],
  ["a template's line in second place", `#cloud-config\n## template: jinja\n${BODY}`, "is not rendered"],
  ["a BOM before the header", `\ufeff${CLOUD_CONFIG}`, "byte order mark"],
  ["a BOM before Ignition", `\ufeff${IGNITION}`, "byte order mark"],
  ["UTF-16", Buffer.from(`\ufeff${CLOUD_CONFIG}`, "utf16le"), "is UTF-16"],
  ["a tab", `${CLOUD_CONFIG}a:\n\tb: hunter2\n`, "YAML at its line 5, column 1: a tab"],
  ["a tab at the end of a line", `${CLOUD_CONFIG}a: "#"\t\n`, "line 4, column 7: cloud-init takes no tab"],
  ["a colon in a value", `#cloud-config\n${TOKEN}: hunter2: b\n`, "YAML at its line 2, column 22"],
  ["a star", `${CLOUD_CONFIG}  - *hunter2\n`, 'line 4, column 5: a value starts with "*"'],
  ["a tag", `${CLOUD_CONFIG}password: !hunter2\n`, 'a value starts with "!"'],
  ["an unrendered template", `${CLOUD_CONFIG}a: {{ hunter2 }}\n`, "unrendered"],
  ["a second document", `${CLOUD_CONFIG}---\na: b\n`, "line 4, column 1: a second document"],
  ["a script under the header", `#cloud-config\necho ${TOKEN}\n`, "no map of keys"],
  ["bad YAML in gzip", gzipSync("#cloud-config\na: [\n"), "not valid YAML"],
  ["gzip that is cut off", gzipSync(CLOUD_CONFIG).subarray(0, 30), "cut off"],
  ["Butane", `variant: flatcar\nversion: 1.1.0\nstorage: {inline: ${TOKEN}}\n`, "is Butane"],
  ["a comma too many", `{"ignition": {},\n "a": ["${TOKEN}", "hunter2",\n]}`, "JSON at its line 3, column 1"],
  ["text after JSON", `{"a": "${TOKEN}"}\nhunter2`, "JSON at its line 2, column 1"],
  ["no token", "#!/bin/sh\necho hunter2\n", `has no ${TOKEN}`],
  ["no token in Ignition", '{"ignition":{"config":{"replace":{"source":null}}}}', `has no ${TOKEN}`],
  ["a token in a form that MCM does not know", `#!/bin/sh\n${ENCODED.toLowerCase()}`, `has no ${TOKEN}`],
  ["a token in gzip", gzipSync(CLOUD_CONFIG + "#".repeat(99)), `${TOKEN} inside gzip`],
  ["both forms of the token", `${CLOUD_CONFIG}a: ${ENCODED}\n`, "replaces only the plain one"],
])("names %s", (_, userData, part) => expectMessages(userData, part));

it("names base64 that nothing decodes", () => {
  for (const plain of [CLOUD_CONFIG, IGNITION, "#!/bin/sh\n", gzipSync(CLOUD_CONFIG)]) {
    expectMessages(`${Buffer.from(plain).toString("base64")}\n`, "is base64", `has no ${TOKEN}`);
  }
});

it("names Ignition that is cut off, wherever the cut is", () => {
  for (let length = 1; length < IGNITION.length; length++) {
    expect(messages(`${IGNITION.slice(0, length)}\n`)[0], `after ${length}`).toContain("is JSON that is cut off");
  }
});

describe("large user data", () => {
  it.each([
    ["many tokens", `${CLOUD_CONFIG}a: [${"1,".repeat(500_000)}]`, "was not read: it has over"],
    ["deep lists", `${CLOUD_CONFIG}a: ${"[".repeat(500_000)}`, "was not read: it nests deeper"],
    ["deep maps", `${CLOUD_CONFIG}a: ${"{a: ".repeat(20_000)}`, "not valid YAML"],
    ["deep JSON", `{"${TOKEN}":${"[".repeat(500_000)}`, "cut off"],
    ["a gzip bomb", gzipSync(Buffer.alloc(2 ** 26)), "unpacks to over 1 MiB"],
  ])("ends on %s", (_, userData, part) => expect(messages(userData)).toEqual([expect.stringContaining(part)]));

  it("expands no alias", () => {
    const bomb = Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]\n`).join("");
    expectMessages(`${CLOUD_CONFIG}a0: &a0 x\n${bomb}`);
  });
});
