import { z } from "zod";
import { valueAt } from "../../../support/json.js";
import type { Request, Service } from "./service.js";

const noNextLink = z.array(z.object({ rel: z.string().refine((rel) => rel !== "next") })).nullish();

export interface FirstPage<T> {
  items: T[];
  /** Only then does the page show that something is absent. */
  isWhole: boolean;
}

/** For a filter so wide that the whole list could be long. A page that cannot be read shows nothing. */
export async function firstPage<T>(
  service: Service,
  request: Request,
  key: string,
  schema: z.ZodType<T>,
  signal: AbortSignal,
): Promise<FirstPage<T>> {
  const body = await service.send(request, signal);
  const { data: items } = z.array(schema).safeParse(valueAt(body, key));
  if (!items) return { items: [], isWhole: false };
  return { items, isWhole: noNextLink.safeParse(valueAt(body, `${key}_links`)).success };
}
