import { execFileSync } from "node:child_process";
import { build, type Plugin } from "esbuild";
import { expect, it } from "vitest";
import { lazyBuiltins } from "../../scripts/lazy-builtins.js";

/** Bundles the program, runs it, and returns what it prints. */
async function outputOf(contents: string, plugins: Plugin[], prelude = "") {
  const options = { bundle: true, minify: true, format: "esm", platform: "node", write: false } as const;
  const { outputFiles } = await build({ ...options, stdin: { contents }, plugins });
  const flags = ["--input-type=module", `--import=data:text/javascript,${encodeURIComponent(prelude)}`];
  return execFileSync(process.execPath, flags, { input: outputFiles[0]?.text, encoding: "utf8" });
}

it("gives each form of import what Node would", async () => {
  const program = `
    import { isIP as version } from "node:net";
    import Emitter from "events";
    import * as path from "node:path/posix";
    console.log(version("::1"), new Emitter().listenerCount("x"), path.join("a", "b"), path.default.sep);`;
  expect(await outputOf(program, [lazyBuiltins])).toBe("6 0 a/b /\n");
});

it("reads no export that the program does not import", async () => {
  const program = 'import { escape } from "node:querystring"; console.log(escape("a b"));';
  const watch = `Object.defineProperty(process.getBuiltinModule("querystring"), "decode", {
    get: () => console.log("decode is read"),
  });`;
  expect(await outputOf(program, [], watch)).toContain("decode is read");
  expect(await outputOf(program, [lazyBuiltins], watch)).toBe("a%20b\n");
});
