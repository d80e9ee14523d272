import { isBuiltin } from "node:module";
import type { Plugin } from "esbuild";

const NAME = "lazy-builtins";

/**
 * Has the bundle take from Node's own modules only what it imports. Node's `import` reads every export, and so loads
 * what Node would put off: importing anything from `node:http` loads all of undici, for the sake of `WebSocket`.
 */
export const lazyBuiltins: Plugin = {
  name: NAME,
  setup({ onResolve, onLoad }): void {
    onResolve({ filter: /^\w/ }, ({ path, kind }) =>
      kind === "import-statement" && isBuiltin(path) ? { path, namespace: NAME } : undefined,
    );
    onLoad({ filter: /./, namespace: NAME }, async ({ path }) => ({ contents: await separateExports(path) }));
  },
};

/** A module with the same exports as the built-in one, each of which the bundler drops if nothing imports it. */
async function separateExports(builtin: string): Promise<string> {
  const whole = `process.getBuiltinModule(${JSON.stringify(builtin)})`;
  const droppable = (value: string): string => `/* @__PURE__ */ (() => ${value})()`;
  return Object.keys(await import(builtin))
    .map((name) =>
      name === "default"
        ? `export default ${droppable(whole)};`
        : `export const ${name} = ${droppable(`${whole}.${name}`)};`,
    )
    .join("\n");
}
