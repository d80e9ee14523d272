interface ApiNode {
  path: string;
  /** The endpoints of this path, by HTTP method. */
  info?: Record<string, unknown>;
  children?: ApiNode[];
}

/**
 * Turns the tree in Proxmox's `apidata.js` into one object, whose keys look like `GET /nodes/{node}/tasks`.
 * The file is JavaScript that assigns one JSON array to a constant. The array is parsed as JSON, so none of it runs.
 */
export function flattenProxmoxApi(script: string): Record<string, unknown> {
  const array = /^const apiSchema = (\[.*\])\s*;\s*$/s.exec(script)?.[1];
  if (!array) throw new Error("apidata.js is not of the form `const apiSchema = [...];`");
  return Object.fromEntries((JSON.parse(array) as ApiNode[]).flatMap(endpointsOf));
}

function endpointsOf({ path, info = {}, children = [] }: ApiNode): [string, unknown][] {
  const own = Object.entries(info).map(([method, endpoint]): [string, unknown] => [`${method} ${path}`, endpoint]);
  return [...own, ...children.flatMap(endpointsOf)];
}
