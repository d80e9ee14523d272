/** What the services share on the wire: microversions, pages, request bodies and times. */
import type { Context, MiddlewareHandler } from "hono";
import type * as z from "zod";
import { parseJson } from "../../support/json.js";
import { fault, type Refusal } from "./refusal.js";

/** `version` is the minor part of the microversion that the request asked for. */
export type Versioned = { Variables: { version: number } };

export function microversions(
  service: "compute" | "volume",
  range: () => { major: number; min: number; max: number },
): MiddlewareHandler<Versioned> {
  return async (c, next): Promise<void> => {
    const { major, min, max } = range();
    const legacy = service === "compute" ? c.req.header("x-openstack-nova-api-version") : undefined;
    const modern = new RegExp(`${service} +(\\S+)`).exec(c.req.header("openstack-api-version") ?? "")?.[1];
    const asked = (modern ?? legacy ?? `${major}.${min}`).replace("latest", `${major}.${max}`);
    if (!/^\d+\.\d+$/.test(asked)) {
      throw fault(400, `API Version String ${asked} is of invalid format. Must be of format MajorNum.MinorNum.`);
    }
    const [askedMajor, minor = min] = asked.split(".").map(Number);
    if (askedMajor !== major || minor < min || minor > max) {
      const limits = `Minimum is ${major}.${min} and maximum is ${major}.${max}.`;
      throw fault(406, `Version ${asked} is not supported by the API. ${limits}`);
    }
    c.set("version", minor);
    c.header("openstack-api-version", `${service} ${asked}`);
    await next();
  };
}

export interface Page<T> {
  items: T[];
  /** The URL of the next page. Every full page has one, even if it is the last. */
  next: URL | undefined;
}

/** Cuts a page from the items that follow the request's marker. */
export function pageOf<T extends { id: string }>(c: Context, following: T[], most: number): Page<T> {
  const limit = Math.min(Number(c.req.query("limit")) || most, most);
  const items = following.slice(0, limit);
  const last = items[limit - 1];
  if (!last) return { items, next: undefined };
  const next = new URL(c.req.url);
  next.searchParams.set("marker", last.id);
  return { items, next };
}

/** Sorts the items by ID, and returns those after the request's marker. */
export function afterMarkerById<T extends { id: string }>(c: Context, items: T[]): T[] {
  const marker = c.req.query("marker") ?? "";
  return items.filter(({ id }) => id > marker).sort((a, b) => (a.id < b.id ? -1 : 1));
}

export function listBody<T>(key: string, { items, next }: Page<T>, view: (item: T) => unknown): object {
  return { [key]: items.map(view), ...(next && { [`${key}_links`]: [{ rel: "next", href: next.href }] }) };
}

/** Parses the request's body, or throws the error that `refusal` makes for the first invalid field and its value. */
export async function bodyOf<T>(
  c: Context,
  schema: z.ZodType<T>,
  refusal: (issue: z.core.$ZodIssue, value: unknown) => Refusal,
): Promise<T> {
  const body = parseJson(await c.req.text());
  const result = schema.safeParse(body);
  if (result.success) return result.data;
  const issue = result.error.issues[0] as z.core.$ZodIssue;
  const value = issue.path.reduce((parent, key) => (parent as Record<PropertyKey, unknown> | undefined)?.[key], body);
  throw refusal(issue, value);
}

/** Nova and Cinder quote the rejected value, however long or secret it is. */
export function schemaFault(issue: z.core.$ZodIssue, value: unknown): Refusal {
  const shown = typeof value === "string" ? value : JSON.stringify(value);
  const field = String(issue.path.at(-1) ?? "body");
  return fault(400, `Invalid input for field/attribute ${field}. Value: ${shown}. ${schemaReason(issue, shown)}`);
}

function schemaReason(issue: z.core.$ZodIssue, shown: string): string {
  if (issue.code === "too_big") return `'${shown}' is too long`;
  if (issue.code === "too_small") return `'${shown}' is too short`;
  if (issue.code === "unrecognized_keys")
    return `Additional properties are not allowed ('${issue.keys[0]}' was unexpected)`;
  return issue.code === "invalid_format" ? `'${shown}' is not a '${issue.format}'` : issue.message;
}

/** The databases compare text without regard to case. */
export function sameText(a: string, b: string): boolean {
  return a.length === b.length && a.toLowerCase() === b.toLowerCase();
}

/** `2030-01-01T00:00:00Z`, as Nova, Neutron and Glance write a time. */
export function isoSeconds(time: number): string {
  return `${new Date(time).toISOString().slice(0, 19)}Z`;
}

/** `2030-01-01T00:00:00.000000`, as Cinder writes a time. Keystone adds a `Z`. */
export function isoMicroseconds(time: number): string {
  return `${new Date(time).toISOString().slice(0, 19)}.000000`;
}

export function linksTo(service: string, version: string, path: string): object[] {
  return [
    { rel: "self", href: `${service}/${version}/${path}` },
    { rel: "bookmark", href: `${service}/${path}` },
  ];
}

export function originOf(c: Context): string {
  return new URL(c.req.url).origin;
}
