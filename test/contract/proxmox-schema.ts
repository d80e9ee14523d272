/** Checks values against Proxmox's API schema, which is in a dialect of its own and not in JSON Schema. */
import { readSchema } from "./schema-folder.js";

export interface Schema {
  type?: string;
  optional?: number;
  enum?: string[];
  minimum?: number;
  maximum?: number;
  maxLength?: number;
  pattern?: string;
  /** A check by name, or the parts of a `key=value,...` string. */
  format?: string | Record<string, Schema>;
  default_key?: number;
  alias?: string;
  keyAlias?: string;
  properties?: Record<string, Schema>;
  items?: Schema;
}

export interface Endpoint {
  parameters: Schema;
  returns: Schema;
}

/** The schema only names these checks. They are the server's, from pve-common and qemu-server. */
const FORMATS: Record<string, RegExp> = {
  "dns-name": /^([a-z\d]([a-z\d-]*[a-z\d])?\.)*[a-z\d]([a-z\d-]*[a-z\d])?$/i,
  "mac-addr": /^[a-f\d][02468ace](:[a-f\d]{2}){5}$/i,
  "pve-bridge-id": /^[-_.\w]+$/,
  "pve-configid-list": /^[a-z][\w-]+([,; ][a-z][\w-]+)*$/i,
  "pve-node": /^[a-z\d]([a-z\d-]*[a-z\d])?$/i,
  "pve-poolid": /^[\w.-]+(\/[\w.-]+){0,2}$/,
  "pve-qm-hostpci": /^mapping=[a-z][\w-]+(,pcie=[01])?$/i,
  "pve-qm-smbios1": /^uuid=[a-f\d]{8}(-[a-f\d]{4}){3}-[a-f\d]{12}(,base64=1|,(serial|sku)=[a-z\d+/]+={0,2})*$/i,
  "pve-storage-id": /^[a-z][\w.-]*[a-z\d]$/i,
  "pve-tag-list": /^\w[\w+.-]*(;\w[\w+.-]*)*$/,
  "pve-vmid": /^[1-9]\d{2,8}$/,
};

export function loadEndpoints(): Record<string, Endpoint> {
  return readSchema("proxmox/api-schema.json");
}

/** The endpoint's key, and the values of its path's variables. */
export function route(endpoints: Record<string, Endpoint>, method: string, path: string) {
  for (const key of Object.keys(endpoints)) {
    const match = new RegExp(`^${key.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`).exec(`${method} ${path}`);
    const variables = Object.entries(match?.groups ?? {}).map(([name, text]) => [name, decodeURIComponent(text)]);
    if (match) return { key, variables: Object.fromEntries(variables) };
  }
  return undefined;
}

/** `strict` is for parameters: an answer may have more keys than its schema names. */
export function violations(schema: Schema, value: unknown, where: string, strict: boolean): string[] {
  const type = schema.type ?? (schema.properties ? "object" : "string");
  const wrong = (why: string) => [`${where}: ${JSON.stringify(value)} ${why}`];
  if (type === "null") return value === null ? [] : wrong("is not null");
  if (type === "array") {
    if (!Array.isArray(value)) return wrong("is no array");
    return value.flatMap((item) => violations(schema.items ?? {}, item, `${where}[]`, strict));
  }
  const isObject = typeof value === "object" && value !== null && !Array.isArray(value);
  if (type === "object")
    return isObject ? members(schema.properties ?? {}, value, where, strict) : wrong("is no object");
  if (typeof value !== "string" && typeof value !== "number") return wrong(`is no ${type}`);

  // Perl does not tell a number from its text.
  const text = String(value);
  const { minimum = -Infinity, maximum = Infinity, maxLength = Infinity, pattern, format } = schema;
  if (type === "boolean" && !/^[01]$/.test(text)) return wrong("is not 0 or 1");
  if (type === "integer" && !/^-?\d+$/.test(text)) return wrong("is no integer");
  if (type === "number" && Number.isNaN(Number(text))) return wrong("is no number");
  if (Number(text) < minimum || Number(text) > maximum || text.length > maxLength) return wrong("is out of bounds");
  if (schema.enum && !schema.enum.includes(text)) return wrong("is not in the enum");
  if (pattern && !new RegExp(`^(?:${pattern.replace(/\(\?\^\w*:/g, "(?:")})$`).test(text))
    return wrong("fails the pattern");
  if (typeof format === "object") return members(format, parts(format, text), where, true);
  return format && FORMATS[format]?.test(text) === false ? wrong(`is no ${format}`) : [];
}

function members(properties: Record<string, Schema>, value: object, where: string, strict: boolean): string[] {
  const missing = Object.entries(properties)
    .filter(([key, { optional, alias }]) => !optional && !alias && !(key in value))
    .map(([key]) => `${where}.${key}: is missing`);
  const wrong = Object.entries(value).flatMap(([key, member]) => {
    const schema = properties[key] ?? properties[key.replace(/\d+$/, "[n]")];
    if (schema) return violations(schema, member, `${where}.${key}`, strict);
    return strict ? [`${where}.${key}: is not in the schema`] : [];
  });
  return [...missing, ...wrong];
}

/** `virtio=MAC` stands for `model=virtio,macaddr=MAC`, and a bare value has the default key. */
function parts(format: Record<string, Schema>, text: string): object {
  const defaultKey = Object.keys(format).find((key) => format[key].default_key) ?? "";
  const entries = text.split(",").flatMap((part) => {
    const [, key = defaultKey, value] = /^(?:([^=]+)=)?(.*)$/.exec(part) ?? [];
    const { alias = key, keyAlias } = format[key] ?? {};
    return [[alias, value], ...(keyAlias ? [[keyAlias, key]] : [])];
  });
  return Object.fromEntries(entries);
}
