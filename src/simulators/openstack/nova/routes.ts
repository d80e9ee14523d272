import { Hono } from "hono";
import { imagesNamed } from "../glance.js";
import type { Cloud } from "../model.js";
import { fault, refuse } from "../refusal.js";
import { afterMarkerById, listBody, microversions, pageOf, type Versioned } from "../wire.js";
import { membersOf, usage } from "./create.js";
import { addServers } from "./servers.js";
import { flavorView, imageView } from "./views.js";

/** The legacy address serves microversion 2.1, whatever the request asks for. */
export function nova(cloud: Cloud, address?: "legacy"): Hono<Versioned> {
  const { settings } = cloud;
  const app = new Hono<Versioned>();
  if (address === "legacy") {
    app.use((c, next) => {
      c.set("version", 1);
      return next();
    });
  } else app.use(microversions("compute", () => ({ major: 2, min: 1, max: settings.maxComputeVersion })));
  addServers(app, cloud);

  // No filter by name: `name` is ignored, and a name in the path is a 404.
  app.on("GET", ["/flavors", "/flavors/detail"], (c) => {
    const page = pageOf(c, afterMarkerById(c, cloud.flavors), settings.pageSize ?? 1000);
    return c.json(
      listBody("flavors", page, c.req.path.endsWith("detail") ? flavorView : ({ id, name }) => ({ id, name })),
    );
  });
  app.get("/flavors/:id", (c) => {
    const flavor = cloud.flavors.find(({ id }) => id === c.req.param("id"));
    return c.json({
      flavor: flavorView(flavor ?? refuse(fault(404, `Flavor ${c.req.param("id")} could not be found.`))),
    });
  });
  app.use("/images/*", (c, next) => {
    if (c.get("version") >= 36 || settings.imageProxy === "absent")
      throw fault(404, "The resource could not be found.");
    if (settings.imageProxy === "denied") throw fault(403, "Policy doesn't allow images to be read.");
    return next();
  });
  app.on("GET", ["/images", "/images/detail"], (c) => {
    const page = pageOf(c, afterMarkerById(c, imagesNamed(cloud, c.req.query("name"))), settings.pageSize ?? 1000);
    return c.json(
      listBody("images", page, c.req.path.endsWith("detail") ? imageView : ({ id, name }) => ({ id, name })),
    );
  });
  app.get("/images/:id", (c) => {
    const image = cloud.images.find(({ id }) => id === c.req.param("id"));
    return c.json({ image: imageView(image ?? refuse(fault(404, "Image not found."))) });
  });
  app.get("/os-keypairs", (c) => c.json({ keypairs: cloud.keyPairs.map((name) => ({ keypair: { name } })) }));
  app.get("/os-keypairs/:name", (c) => {
    const name = c.req.param("name");
    if (!cloud.keyPairs.includes(name)) throw fault(404, `Keypair ${name} not found for user ${cloud.users[0]?.id}`);
    return c.json({ keypair: { name } });
  });
  app.get("/os-server-groups/:id", (c) => {
    const { id, name, policy } =
      cloud.serverGroups.find((group) => group.id === c.req.param("id")) ??
      refuse(fault(404, `Instance group ${c.req.param("id")} could not be found.`));
    const members = membersOf(cloud, id).map((server) => server.id);
    return c.json({
      server_group: { id, name, members, ...(c.get("version") >= 64 ? { policy } : { policies: [policy] }) },
    });
  });
  app.get("/os-availability-zone", (c) => {
    const zones = cloud.zones.map((zoneName) => ({
      zoneName,
      zoneState: { available: !settings.hostsDisabled },
      hosts: null,
    }));
    return c.json({ availabilityZoneInfo: zones });
  });
  app.get("/limits", (c) => {
    const { quotas } = settings;
    const used = usage(cloud);
    const absolute = {
      maxTotalInstances: quotas.instances,
      totalInstancesUsed: used.instances,
      maxTotalCores: quotas.cores,
      totalCoresUsed: used.cores,
      maxTotalRAMSize: quotas.ram,
      totalRAMUsed: used.ram,
      maxServerMeta: quotas.metadata_items,
      maxServerGroupMembers: quotas.server_group_members,
    };
    return c.json({ limits: { rate: [], absolute } });
  });
  return app;
}
