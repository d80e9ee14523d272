import { randomUUID } from "node:crypto";
import { Hono } from "hono";
import type { Handler } from "../shared/host.js";
import { cinder } from "./cinder/routes.js";
import { discovery } from "./discovery.js";
import { glance } from "./glance.js";
import { keystone, requireToken } from "./keystone.js";
import type { Cloud } from "./model.js";
import { neutron } from "./neutron/routes.js";
import { nova } from "./nova/routes.js";
import { neutronError, Refusal, unknownPath } from "./refusal.js";

const MAX_URL_LENGTH = 8192;

/** All five services on one origin, each under its own path. */
export function createApp(cloud: Cloud): Handler {
  // Nova and Cinder answer with and without the project's ID after the version.
  const projectSegment = /(?<=^\/(?:compute\/v2(?:\.1)?|volume\/v3))\/[0-9a-f]{32}/;
  const app = new Hono({
    getPath: ({ url }) => new URL(url).pathname.replace(projectSegment, "").replace(/(?<=.)\/$/, ""),
  });

  app.use(async (c, next) => {
    if (c.req.url.length > MAX_URL_LENGTH) return c.body(null, 414);
    c.header("x-openstack-request-id", `req-${randomUUID()}`);
    if (c.req.path.includes("//")) return c.redirect(c.req.path.replace(/\/+/g, "/"), 308);
    return next();
  });
  app.route("/", discovery(cloud));
  app.route("/identity/v3", keystone(cloud));
  for (const service of ["compute", "volume", "network", "image"]) app.use(`/${service}/*`, requireToken(cloud));
  app.route("/compute/v2.1", nova(cloud));
  app.route("/compute/v2", nova(cloud, "legacy"));
  app.route("/volume/v3", cinder(cloud));
  app.route("/network/v2.0", neutron(cloud));
  app.route("/image/v2", glance(cloud));

  app.all("/identity/*", (c) => c.html("<!doctype html>\n<title>404 Not Found</title>\n<h1>Not Found</h1>\n", 404));
  app.all("*", (c) => {
    throw c.req.path.startsWith("/network/") ? neutronError(404, "HTTPNotFound", unknownPath().message) : unknownPath();
  });
  app.onError((error, c) => {
    if (!(error instanceof Refusal)) return c.text(`The simulator failed: ${error.stack}`, 500);
    return c.json(error.body, error.status as 400, error.headers);
  });
  return (request: Request): Response | Promise<Response> => app.fetch(request);
}
