import { readFile } from "node:fs/promises";
import type { OnEndResult, Plugin } from "esbuild";

/** The end of a file's path, what to find in it, and what to put there. */
type Cut = [file: string, find: RegExp, replacement: string];

const ALL = /^.*$/s;
/** The transport sends only text and bytes, through Node's `http`, and follows redirects itself. */
const CUTS: Cut[] = [
  ["/form-data/lib/form_data.js", ALL, "module.exports = undefined;"],
  ["/follow-redirects/index.js", ALL, "module.exports = {};"],
  // Each of these two reads one of fetch's globals, for which Node loads all of undici.
  ["/axios/lib/adapters/fetch.js", ALL, "export const getFetch = () => false, isFetchAdapter = getFetch;"],
  ["/axios/lib/utils.js", /\bG\.FormData\b/g, "undefined"],
];

/** Leaves out what axios loads at its start and the driver never uses. A cut that no longer fits fails the build. */
export const trimAxios: Plugin = {
  name: "trim-axios",
  setup({ onLoad, onEnd }): void {
    const unused = new Set(CUTS);
    onLoad({ filter: /\.js$/ }, async ({ path }) => {
      const cut = CUTS.find(([file]) => path.endsWith(file));
      if (!cut) return undefined;
      const source = await readFile(path, "utf8");
      const contents = source.replace(cut[1], cut[2]);
      if (contents !== source) unused.delete(cut);
      return { contents };
    });
    onEnd(
      (): OnEndResult => ({
        errors: [...unused].map(([file]) => ({ text: `${file} has moved or changed: adapt scripts/trim-axios.ts` })),
      }),
    );
  },
};
