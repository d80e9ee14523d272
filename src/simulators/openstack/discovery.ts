import { type Context, Hono } from "hono";
import type { Cloud } from "./model.js";
import { originOf } from "./wire.js";

export const MAX_VOLUME_VERSION = 70;

function version(c: Context, id: string, path: string, more: object = {}): object {
  return { id, status: "CURRENT", links: [{ rel: "self", href: `${originOf(c)}${path}/` }], ...more };
}

/** The version documents, which need no token. */
export function discovery({ settings }: Cloud): Hono {
  const identity = (c: Context): object => version(c, "v3.14", "/identity/v3", { status: "stable" });
  const compute = (c: Context): object =>
    version(c, "v2.1", "/compute/v2.1", { min_version: "2.1", version: `2.${settings.maxComputeVersion}` });
  const legacyCompute = (c: Context): object =>
    version(c, "v2.0", "/compute/v2", { status: "SUPPORTED", min_version: "", version: "" });
  const volume = (c: Context): object =>
    version(c, "v3.0", "/volume/v3", { min_version: "3.0", version: `3.${MAX_VOLUME_VERSION}` });

  return new Hono()
    .get("/identity", (c) => c.json({ versions: { values: [identity(c)] } }, 300))
    .get("/identity/v3", (c) => c.json({ version: identity(c) }))
    .get("/compute", (c) => c.json({ versions: [legacyCompute(c), compute(c)] }))
    .get("/compute/v2.1", (c) => c.json({ version: compute(c) }))
    .get("/volume", (c) => c.json({ versions: [volume(c)] }, 300))
    .get("/network", (c) => c.json({ versions: [version(c, "v2.0", "/network/v2.0")] }))
    .get("/image", (c) => c.json({ versions: [version(c, "v2.15", "/image/v2")] }, 300));
}
