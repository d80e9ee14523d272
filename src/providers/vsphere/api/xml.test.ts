import fc from "fast-check";
import { expect, it } from "vitest";
import { Ref, readBody, typed, writeRequest, xmlText } from "./xml.js";

const envelope = (body: string) => `<?xml version="1.0"?>\n<s:Envelope><s:Body>${body}</s:Body></s:Envelope>\n`;

it("carries any text there and back unchanged", () => {
  const pieces = fc.constantFrom(
    "<",
    "&",
    "&amp;",
    "&#60;",
    "]]>",
    '"',
    "\r\n",
    " ",
    "007",
    "1e3",
    "true",
    "</a>",
    "ü😀",
  );
  const texts = fc.oneof(
    fc.string({ unit: pieces }),
    fc.string({ unit: "binary" }).filter((text) => xmlText.safeParse(text).success),
  );
  fc.assert(
    fc.property(texts, (text) => {
      const read = readBody(writeRequest("Call", { a: text, ref: new Ref("Folder", text) }))?.at("Call");
      expect([read?.at("a")?.text, read?.at("ref")?.text, read?.all().length]).toEqual([text, text, 2]);
    }),
    { seed: 6, numRuns: 300 },
  );
});

it("writes children in order, repeats arrays, and leaves out what is undefined", () => {
  const xml = writeRequest("Call", { z: [1, 2], skipped: undefined, a: typed("Card", { on: false }) });
  expect(xml).toContain('<Call xmlns="urn:vim25"><z>1</z><z>2</z><a xsi:type="Card"><on>false</on></a></Call>');
});

it.each(["xsi", "_XMLSchema-instance"])("keeps a reference's type apart from %s:type", (prefix) => {
  const value = readBody(envelope(`<val type="Task" ${prefix}:type="ManagedObjectReference">task-1</val>`))?.at("val");
  expect(value?.type).toBe("ManagedObjectReference");
  expect(value?.ref).toEqual(new Ref("Task", "task-1"));
});

it("decodes named and numbered entities, however many", () => {
  const text = readBody(envelope(`<a>${"&lt;&quot;&#34;&#xA;&amp;lt;".repeat(30_000)}</a>`))?.at("a")?.text;
  expect(text).toBe('<""\n&lt;'.repeat(30_000));
});

it("sends back what it read, with replacements in place", () => {
  const disk = readBody(envelope('<d q:type="Disk">\n <key>1</key>\n <size>2</size>\n <id>3</id>\n</d>'))?.at("d");
  expect(disk?.with({ size: 9, absent: 1 }).toXml("device")).toBe(
    '<device xsi:type="Disk"><key>1</key><size>9</size><id>3</id></device>',
  );
});

it.each(["", "<html>maintenance</html>", envelope("<a>1</a><a>2</a>").slice(0, -35)])("reads no body in %j", (text) => {
  expect(readBody(text)).toBeUndefined();
});
