/** Finds the broken relative links of Markdown pages. */
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

function withoutCodeBlocks(file: string) {
  return readFileSync(file, "utf8").replace(/^ *```.*?^ *```/gms, "");
}

/** As GitHub makes them. A repeated heading gets a number. */
function anchorsOf(file: string) {
  const anchors: string[] = [];
  for (const [, heading] of withoutCodeBlocks(file).matchAll(/^#+ (.*)/gm)) {
    const slug = heading
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, "")
      .replaceAll(" ", "-");
    const repeats = anchors.filter((one) => one.replace(/-\d+$/, "") === slug).length;
    anchors.push(repeats > 0 ? `${slug}-${repeats}` : slug);
  }
  return anchors;
}

/** Whether `target`, a path from `folder` with an optional #anchor, exists. */
export function resolves(folder: string, target: string) {
  const [path, anchor] = target.split("#");
  const file = join(folder, path);
  return existsSync(file) && (anchor === undefined || anchorsOf(file).includes(anchor));
}

/** Each as "page: target". `pages` are paths from `root`. */
export function brokenLinks(root: string, pages: string[]) {
  return pages.flatMap((page) => {
    const text = withoutCodeBlocks(join(root, page)).replace(/`[^`\n]*`/g, "code");
    const targets = [...text.matchAll(/\]\((?![a-z]+:)([^)\s]+)\)/g)].map(([, target]) => target);
    const isBroken = (target: string) =>
      !(target.startsWith("#") ? resolves(root, page + target) : resolves(join(root, dirname(page)), target));
    return targets.filter(isBroken).map((target) => `${page}: ${target}`);
  });
}
