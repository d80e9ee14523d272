import { randomUUID } from "node:crypto";
import { type Context, Hono } from "hono";
import * as z from "zod";
import { callerOf, mayReach } from "../keystone.js";
import type { Cloud, Named, Network, Port, Subnet } from "../model.js";
import { neutronError, type Refusal, refuse, unknownPath } from "../refusal.js";
import { bodyOf } from "../wire.js";
import { type Collection, list, ownerOf, withFields } from "./listing.js";
import {
  changePort,
  createPort,
  deletePort,
  networkOf,
  PortChange,
  PortOrder,
  portOf,
  revisePort,
  securityGroupOf,
  subnetOf,
} from "./ports.js";

const name = z.string().max(255).default("");
const NewPort = z.object({ port: PortOrder });
const ChangedPort = z.object({ port: PortChange });
const Tags = z.object({ tags: z.array(z.string().max(255)) });
const NewNetwork = z.object({ network: z.object({ name, port_security_enabled: z.boolean().default(true) }) });
const NewSubnet = z.object({
  subnet: z.object({
    name,
    network_id: z.guid(),
    ip_version: z.literal([4, 6]),
    cidr: z.union([z.cidrv4(), z.cidrv6()]),
  }),
});
const NewGroup = z.object({ security_group: z.object({ name }) });
/** The port's attributes that come with an extension. */
const EXTENDED = { tags: "standard-attr-tag", allowed_address_pairs: "allowed-address-pairs" };

function badInput(issue: z.core.$ZodIssue, value: unknown): Refusal {
  if (issue.code === "unrecognized_keys") {
    const [key] = issue.keys;
    const message = key === "id" ? "Attribute 'id' not allowed in POST" : `Unrecognized attribute(s) '${key}'`;
    return neutronError(400, "HTTPBadRequest", message);
  }
  if (issue.code === "invalid_union")
    return neutronError(400, "HTTPBadRequest", `'${value}' is not a valid IP address`);
  let reason = "is not valid";
  if (issue.code === "invalid_format") reason = "is not a valid UUID";
  if (issue.code === "too_big") reason = `exceeds maximum length of ${issue.maximum}`;
  return neutronError(
    400,
    "HTTPBadRequest",
    `Invalid input for ${String(issue.path[1])}. Reason: '${value}' ${reason}.`,
  );
}

export function neutron(cloud: Cloud): Hono {
  const app = new Hono()
    .get("/extensions", (c) =>
      c.json({ extensions: [...cloud.settings.extensions].map((alias) => ({ alias, name: alias })) }),
    )
    .get("/quotas/:project/:page{details(?:\\.json)?}", (c) => {
      if (c.req.param("project") !== cloud.project.id) {
        throw neutronError(
          403,
          "AdminRequired",
          "User does not have admin privileges: Only admin is authorized to access quotas for another project.",
        );
      }
      return c.json({ quota: { port: { limit: cloud.settings.quotas.port, used: cloud.ports.size, reserved: 0 } } });
    });
  addPorts(app, cloud);
  addNetworks(app, cloud);
  addSubnets(app, cloud);
  addSecurityGroups(app, cloud);
  return app;
}

/** Adds the routes that list and show items. Returns a function that responds with one item. */
function addReads<T extends Named>(
  app: Hono,
  cloud: Cloud,
  collection: Collection<T>,
): (c: Context, item: T, status?: 200 | 201) => Response {
  const view = (item: T): object => ({ ...collection.view(item), ...ownerOf(cloud, item) });
  const show = (c: Context, item: T, status: 200 | 201 = 200): Response =>
    c.json({ [collection.key.slice(0, -1)]: withFields(c, view(item)) }, status);
  const path = `/${collection.key.replace("_", "-")}`;
  app.get(path, (c) => list(cloud, c, { ...collection, view }));
  app.get(`${path}/:id`, (c) => show(c, collection.one(c.req.param("id"))));
  return show;
}

function addPorts(app: Hono, cloud: Cloud): void {
  const lacking = (): string[] =>
    Object.entries(EXTENDED).flatMap(([attribute, alias]) => (cloud.settings.extensions.has(alias) ? [] : attribute));
  function known<T extends object>(fields: T): T {
    const unknown = lacking().find((attribute) => attribute in fields);
    return unknown ? refuse(neutronError(400, "HTTPBadRequest", `Unrecognized attribute(s) '${unknown}'`)) : fields;
  }
  app.use("/ports/*", (c, next) => {
    if (!lacking().includes("tags")) return next();
    if (c.req.query("tags")) throw neutronError(400, "HTTPBadRequest", "['tags'] is invalid attribute for filtering");
    if (c.req.path.includes("/tags")) throw neutronError(404, "HTTPNotFound", unknownPath().message);
    return next();
  });

  const show = addReads<Port>(app, cloud, {
    key: "ports",
    filters: [
      "id",
      "name",
      "description",
      "network_id",
      "device_id",
      "device_owner",
      "mac_address",
      "status",
      "tags",
      "tags-any",
    ],
    all: (c) => [...cloud.ports.values()].filter(({ project_id }) => mayReach(cloud, c, project_id)),
    one: (id) => portOf(cloud, id),
    view: (port) => ({
      ...port,
      ...Object.fromEntries(lacking().map((attribute) => [attribute, undefined])),
      admin_state_up: true,
      extra_dhcp_opts: [],
      "binding:vnic_type": "normal",
    }),
  });

  function portToChange(c: Context): Port {
    const port = portOf(cloud, c.req.param("id") ?? "");
    const expected = /revision_number=(\d+)/.exec(c.req.header("if-match") ?? "")?.[1];
    if (expected === undefined || Number(expected) === port.revision_number) return port;
    const message = `Constrained to ${expected}, but current revision is ${port.revision_number}`;
    throw neutronError(412, "RevisionNumberConstraintFailed", message);
  }

  function tagPort(c: Context, change: (tags: string[]) => string[]): void {
    const id = c.req.param("id") ?? "";
    if (!cloud.ports.has(id))
      throw neutronError(404, "TagResourceNotFound", `Resource ports ${id} could not be found.`);
    const port = portToChange(c);
    revisePort(cloud, port, { tags: [...new Set(change(port.tags))].sort() });
  }

  app.post("/ports", async (c) =>
    show(c, createPort(cloud, callerOf(cloud, c).project.id, known((await bodyOf(c, NewPort, badInput)).port)), 201),
  );
  app.put("/ports/:id", async (c) => {
    const change = known((await bodyOf(c, ChangedPort, badInput)).port);
    const port = portToChange(c);
    changePort(cloud, port, change);
    return show(c, port);
  });
  app.delete("/ports/:id", (c) => {
    deletePort(cloud, portToChange(c));
    return c.body(null, 204);
  });
  app.put("/ports/:id/tags", async (c) => {
    const { tags } = await bodyOf(c, Tags, badInput);
    tagPort(c, () => tags);
    return c.json({ tags });
  });
  app.put("/ports/:id/tags/:tag", (c) => {
    tagPort(c, (tags) => [...tags, c.req.param("tag")]);
    return c.json(null, 201);
  });
}

function addNetworks(app: Hono, cloud: Cloud): void {
  const show = addReads<Network>(app, cloud, {
    key: "networks",
    filters: ["id", "name"],
    all: () => cloud.networks,
    one: (id) => networkOf(cloud, id),
    view: (network) => {
      const subnets = cloud.subnets.filter(({ network_id }) => network_id === network.id).map(({ id }) => id);
      return { ...network, subnets, status: "ACTIVE", admin_state_up: true, shared: false, tags: [] };
    },
  });
  app.post("/networks", async (c) => {
    const network = { id: randomUUID(), ...(await bodyOf(c, NewNetwork, badInput)).network };
    cloud.networks.push(network);
    return show(c, network, 201);
  });
  app.delete("/networks/:id", (c) => {
    const { id } = networkOf(cloud, c.req.param("id"));
    if ([...cloud.ports.values()].some(({ network_id }) => network_id === id)) {
      const reason = "There are one or more ports still in use on the network.";
      throw neutronError(409, "NetworkInUse", `Unable to complete operation on network ${id}. ${reason}`);
    }
    cloud.networks = cloud.networks.filter((network) => network.id !== id);
    cloud.subnets = cloud.subnets.filter(({ network_id }) => network_id !== id);
    return c.body(null, 204);
  });
}

function addSubnets(app: Hono, cloud: Cloud): void {
  const show = addReads<Subnet>(app, cloud, {
    key: "subnets",
    filters: ["id", "name", "network_id", "ip_version", "cidr"],
    all: () => cloud.subnets,
    one: (id) => subnetOf(cloud, id),
    view: ({ taken: _taken, cursor: _cursor, ...subnet }) => ({ ...subnet, enable_dhcp: true, tags: [] }),
  });
  app.post("/subnets", async (c) => {
    const order = (await bodyOf(c, NewSubnet, badInput)).subnet;
    networkOf(cloud, order.network_id);
    const subnet = { id: randomUUID(), ...order, taken: new Set<string>(), cursor: 0 };
    cloud.subnets.push(subnet);
    return show(c, subnet, 201);
  });
  app.delete("/subnets/:id", (c) => {
    const { id, taken } = subnetOf(cloud, c.req.param("id"));
    if (taken.size > 0) {
      const reason = "One or more ports have an IP allocation from this subnet.";
      throw neutronError(409, "SubnetInUse", `Unable to complete operation on subnet ${id}: ${reason}`);
    }
    cloud.subnets = cloud.subnets.filter((subnet) => subnet.id !== id);
    return c.body(null, 204);
  });
}

function addSecurityGroups(app: Hono, cloud: Cloud): void {
  const show = addReads<Named>(app, cloud, {
    key: "security_groups",
    filters: ["id", "name"],
    all: () => cloud.securityGroups,
    one: (id) => securityGroupOf(cloud, id),
    view: (group) => ({ ...group, security_group_rules: [], tags: [] }),
  });
  app.post("/security-groups", async (c) => {
    const group = { id: randomUUID(), ...(await bodyOf(c, NewGroup, badInput)).security_group };
    cloud.securityGroups.push(group);
    return show(c, group, 201);
  });
  app.delete("/security-groups/:id", (c) => {
    const { id } = securityGroupOf(cloud, c.req.param("id"));
    if ([...cloud.ports.values()].some(({ security_groups }) => security_groups.includes(id))) {
      throw neutronError(409, "SecurityGroupInUse", `Security Group ${id} in use.`);
    }
    cloud.securityGroups = cloud.securityGroups.filter((group) => group.id !== id);
    return c.body(null, 204);
  });
}
