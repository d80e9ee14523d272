import type { Context } from "hono";
import type { Cloud } from "../model.js";
import { neutronError } from "../refusal.js";
import { afterMarkerById, pageOf } from "../wire.js";

const NOT_FILTERS = ["fields", "limit", "marker", "sort_key", "sort_dir", "page_reverse"];

export interface Collection<T> {
  /** The list's key in the answer. */
  key: string;
  filters: string[];
  /** All that the caller may see. */
  all(c: Context): Iterable<T>;
  /** Returns one item, or throws the 404 that Neutron has for this collection. */
  one(id: string): T;
  view(item: T): object;
}

export function list<T extends { id: string }>(cloud: Cloud, c: Context, collection: Collection<T>): Response {
  const query = c.req.queries();
  const filters = Object.entries(query).filter(([name]) => !NOT_FILTERS.includes(name));
  const [unknown] = filters.find(([name]) => ![...collection.filters, "project_id", "tenant_id"].includes(name)) ?? [];
  if (unknown) throw neutronError(400, "HTTPBadRequest", `['${unknown}'] is invalid attribute for filtering`);
  const marker = c.req.query("marker");
  if (marker) collection.one(marker);

  const tests = filters.map(([name, values]) => filterOf(name, values));
  const matching = [...collection.all(c)].filter((item) =>
    tests.every((test) => test({ ...ownerOf(cloud, item), ...item })),
  );
  const { items, next } = pageOf(c, afterMarkerById(c, matching), cloud.settings.pageSize ?? Number.POSITIVE_INFINITY);
  const paged = query.limit !== undefined || cloud.settings.pageSize !== undefined;
  const links = [...(next ? [{ rel: "next", href: next.href }] : []), previousLink(c, items[0]?.id)];
  return c.json({
    [collection.key]: items.map((item) => withFields(c, collection.view(item))),
    ...(paged && { [`${collection.key}_links`]: links }),
  });
}

/** The owner fields of an item. Only ports record a project; all else belongs to the ordinary user's. */
export function ownerOf(cloud: Cloud, item: { id: string; project_id?: string }): object {
  const { project_id = cloud.project.id } = item;
  return { project_id, tenant_id: project_id };
}

export function withFields(c: Context, view: object): object {
  const fields = c.req.queries("fields");
  return fields ? Object.fromEntries(Object.entries(view).filter(([name]) => fields.includes(name))) : view;
}

/** A repeated filter means "any of these". */
function filterOf(name: string, values: string[]): (item: Record<string, unknown>) => boolean {
  if (name === "tags" || name === "tags-any") {
    const wanted = values.flatMap((value) => value.toLowerCase().split(","));
    const quantifier = name === "tags" ? "every" : "some";
    return ({ tags }) => wanted[quantifier]((tag) => (tags as string[]).some((own) => own.toLowerCase() === tag));
  }
  const wanted = new Set(values.map((value) => value.toLowerCase()));
  return (item) => wanted.has(String(item[name]).toLowerCase());
}

function previousLink(c: Context, firstId: string | undefined): object {
  const url = new URL(c.req.url);
  if (firstId) url.searchParams.set("marker", firstId);
  url.searchParams.set("page_reverse", "True");
  return { rel: "previous", href: url.href };
}
