import fc from "fast-check";
import { expect, it } from "vitest";
import { safeMessage } from "./wording.js";

const SECRET = 'p@ss "word"\nline two';

it.each([
  ["as it is", SECRET],
  ["in base64", btoa(`${SECRET}\n`)],
  ["in JSON", JSON.stringify(SECRET).slice(1, -1)],
  ["in a URL", encodeURIComponent(SECRET)],
])("removes a secret that is echoed %s", (_, echo) => {
  expect(safeMessage(`bad <${echo}> <${echo}>`, [Buffer.from(`${SECRET}\n`)])).toBe("bad <(redacted)> <(redacted)>");
});

it("removes a secret before it cuts the message", () => {
  const userData = Buffer.from("token-".repeat(5000));
  expect(safeMessage(`${userData.toString("base64")} is too long`, [userData])).toBe("(redacted) is too long");
});

it("leaves the message whole beside a blank or tiny secret", () => {
  expect(safeMessage("no host", [Buffer.from(" "), Buffer.from("no")])).toBe("no host");
});

it("makes one line, and keeps paired brackets", () => {
  expect(safeMessage("a]\r\n\x1b ['port'] [b", [])).toBe("a) ['port'] (b");
});

it("never spells a step of MCM's deletion", () => {
  expect(safeMessage("no image Initiate\nnode object deletion", [])).toBe("no image initiate node object deletion");
});

it("gives balanced brackets and text that fits a gRPC trailer, whatever it is given", () => {
  const piece = fc.constantFrom("[", "]", "a", "😀", "\ud800", "é".repeat(700));
  const property = fc.property(fc.array(piece, { maxLength: 30 }), (pieces) => {
    let text = safeMessage(pieces.join(""), []);
    expect(encodeURI(text).length).toBeLessThan(7500);
    while (/\[[^[\]]*\]/.test(text)) text = text.replace(/\[[^[\]]*\]/, "");
    expect(text).not.toMatch(/[[\]]/);
  });
  fc.assert(property, { seed: 1 });
});
