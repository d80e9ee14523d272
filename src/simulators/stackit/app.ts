import { randomUUID } from "node:crypto";
import { Hono } from "hono";
import type { Handler } from "../shared/host.js";
import * as catalog from "./catalog.js";
import { ApiError, type Cloud, found, type Server, type Volume } from "./model.js";
import { quotaList } from "./quota.js";
import { createServerBody, readBody, updateAttachmentBody, updateNicBody, updateVolumeBody } from "./requests.js";
import { attachmentOf, createServer, deleteServer, deleteVolume, nicsOf, volumesOf } from "./servers.js";
import { grantToken, isAuthorized } from "./tokens.js";

/** The token service and the IaaS API on one origin. */
export function createApp(cloud: Cloud): Handler {
  const app = new Hono();
  app.post("/token", (c) => grantToken(cloud, c.req.raw));
  app.use("/v2/*", async (c, next) => {
    c.header("x-request-id", randomUUID());
    if (!isAuthorized(cloud, c.req.header("authorization"))) throw new ApiError(401, "Unauthorized");
    await next();
  });
  app.get("/v2/keypairs", (c) => c.json({ items: [catalog.KEYPAIR] }));
  app.get(`/v2/regions/${catalog.REGION}/availability-zones`, (c) => c.json({ items: catalog.ZONES }));
  const projects = [catalog.PROJECT_ID, catalog.OTHER_PROJECT_ID];
  for (const id of projects) app.route(`/v2/projects/${id}/regions/${catalog.REGION}`, projectRoutes(cloud, id));
  app.all("*", ({ req }) => {
    const ofAnotherProject = req.path.startsWith("/v2/projects/") && !projects.some((id) => req.path.includes(id));
    throw new ApiError(404, ofAnotherProject ? "project not found" : "route not found");
  });
  app.onError((error, c) => {
    const code = error instanceof ApiError ? error.status : 500;
    return c.json({ code, msg: error.message }, code as 500);
  });
  return (request: Request): Response | Promise<Response> => app.fetch(request);
}

function projectRoutes(cloud: Cloud, projectId: string): Hono {
  const app = new Hono();
  const ofProject = (): Server[] => [...cloud.servers.values()].filter((server) => server.projectId === projectId);
  const serverOf = (id: string): Server =>
    found(
      ofProject().find(
        (server) => server.id === id && Date.parse(server.createdAt) + cloud.unseenMs <= cloud.timeline.now(),
      ),
      "server",
    );
  const isOfProject = (volume: Volume): boolean => volume.projectId === projectId;
  function volumeOf(id: string): Volume {
    const volume = cloud.volumes.get(id);
    return found(volume && isOfProject(volume) ? volume : undefined, "volume");
  }
  const summary = (server: Server): object => serverView(cloud, server);

  app.get("/servers", (c) => c.json({ items: selected(ofProject(), c.req.query("label_selector")).map(summary) }));
  app.post("/servers", async (c) =>
    c.json(summary(createServer(cloud, projectId, await readBody(c.req.raw, createServerBody))), 201),
  );
  app.get("/servers/:id", (c) => c.json(summary(serverOf(c.req.param("id")))));
  app.delete("/servers/:id", (c) => {
    deleteServer(cloud, serverOf(c.req.param("id")));
    return c.body(null, 204);
  });

  app.get("/servers/:id/nics", (c) => c.json({ items: nicsOf(cloud, serverOf(c.req.param("id"))) }));
  app.get("/nics/:id", (c) => c.json(found(cloud.nics.get(c.req.param("id")), "nic")));
  app.get(`/networks/${catalog.NETWORK.id}/nics`, (c) => c.json({ items: [...cloud.nics.values()] }));
  app.patch(`/networks/${catalog.NETWORK.id}/nics/:id`, async (c) => {
    const update = await readBody(c.req.raw, updateNicBody);
    return c.json(Object.assign(found(cloud.nics.get(c.req.param("id")), "nic"), update));
  });

  app.get("/servers/:id/volume-attachments", (c) => {
    const server = serverOf(c.req.param("id"));
    return c.json({ items: volumesOf(cloud, server).map((volume) => attachmentView(server, volume)) });
  });
  app.patch("/servers/:id/volume-attachments/:volume", async (c) => {
    const update = await readBody(c.req.raw, updateAttachmentBody);
    const server = serverOf(c.req.param("id"));
    const volume = found(
      volumesOf(cloud, server).find(({ id }) => id === c.req.param("volume")),
      "volume",
    );
    Object.assign(attachmentOf(server, volume), update);
    return c.json(attachmentView(server, volume));
  });

  app.get("/volumes", (c) =>
    c.json({
      items: selected([...cloud.volumes.values()].filter(isOfProject), c.req.query("label_selector")).map(volumeView),
    }),
  );
  app.get("/volumes/:id", (c) => c.json(volumeView(volumeOf(c.req.param("id")))));
  app.patch("/volumes/:id", async (c) => {
    const { name, labels } = await readBody(c.req.raw, updateVolumeBody);
    const volume = volumeOf(c.req.param("id"));
    volume.name = name ?? volume.name;
    for (const [key, value] of Object.entries(labels)) {
      if (value === null) delete volume.labels[key];
      else volume.labels[key] = value;
    }
    return c.json(volumeView(volume));
  });
  app.delete("/volumes/:id", (c) => {
    deleteVolume(cloud, volumeOf(c.req.param("id")));
    return c.body(null, 204);
  });

  app.get("/quotas", (c) => c.json({ quotas: quotaList(cloud) }));
  app.get("/machine-types", (c) => c.json({ items: catalog.MACHINE_TYPES }));
  app.get("/volume-performance-classes", (c) => c.json({ items: catalog.PERFORMANCE_CLASSES }));
  app.get("/security-groups", (c) => c.json({ items: [catalog.SECURITY_GROUP] }));
  const byID: Record<string, { id: string }[]> = {
    image: [catalog.IMAGE],
    network: [catalog.NETWORK],
    "affinity-group": [catalog.AFFINITY_GROUP],
    snapshot: [],
  };
  for (const [kind, items] of Object.entries(byID)) {
    app.get(`/${kind}s/:id`, (c) =>
      c.json(
        found(
          items.find(({ id }) => id === c.req.param("id")),
          kind,
        ),
      ),
    );
  }
  return app;
}

/** User data is shown only with `details=true`, which is not simulated. */
function serverView(cloud: Cloud, server: Server): object {
  const { userData: _, projectId: __, ...shown } = server;
  return { ...shown, volumes: volumesOf(cloud, server).map(({ id }) => id) };
}

function volumeView({ deleteOnTermination: _, projectId: __, ...shown }: Volume): object {
  return shown;
}

function attachmentView(server: Server, volume: Volume): object {
  const { deleteOnTermination = false } = attachmentOf(server, volume);
  return { serverId: server.id, volumeId: volume.id, deleteOnTermination };
}

function selected<T extends Server | Volume>(items: T[], selector: string | undefined): T[] {
  const pairs = parseSelector(selector);
  return items.filter(({ labels }) => pairs.every(([key, value]) => labels[key] === value));
}

function parseSelector(selector: string | undefined): [string, string][] {
  return (selector?.split(",") ?? []).map((pair) => {
    const [, key, value = ""] = /^([^=]+)=([^=]*)$/.exec(pair) ?? [];
    if (!key) throw new ApiError(400, "label selector is not valid");
    return [key, value];
  });
}
