import { randomBytes } from "node:crypto";
import { type Context, Hono, type MiddlewareHandler } from "hono";
import * as z from "zod";
import { SECOND } from "../../support/clock.js";
import type { Cloud, Named, User } from "./model.js";
import { keystoneError, type Refusal, refuse } from "./refusal.js";
import { endpointsAt } from "./seed.js";
import { bodyOf, isoMicroseconds, originOf, sameText } from "./wire.js";

const Reference = z.object({ id: z.string().optional(), name: z.string().optional() });
const InDomain = Reference.extend({ domain: Reference.optional() });
const Login = z.object({
  auth: z.object({
    identity: z.object({
      methods: z.array(z.string()).min(1),
      password: z.object({ user: InDomain.extend({ password: z.string() }) }).optional(),
      application_credential: Reference.extend({ secret: z.string(), user: InDomain.optional() }).optional(),
    }),
    scope: z.object({ project: InDomain }).optional(),
  }),
});
type Auth = z.infer<typeof Login>["auth"];

const SERVICE_NAMES: Record<string, string> = {
  identity: "keystone",
  compute: "nova",
  volumev3: "cinder",
  network: "neutron",
  image: "glance",
};
const UNAUTHENTICATED = "The request you have made requires authentication.";

export function issueToken(cloud: Cloud, user: User): { token: string; expiresAt: number } {
  const now = cloud.timeline.now();
  for (const [token, { expiresAt }] of cloud.tokens) {
    if (expiresAt > now) break;
    cloud.tokens.delete(token);
  }
  const token = `gAAAAA${randomBytes(48).toString("base64url")}`;
  const expiresAt = Math.floor((now + cloud.settings.tokenLifeMs) / SECOND) * SECOND;
  cloud.tokens.set(token, { user, expiresAt });
  return { token, expiresAt };
}

export function requireToken(cloud: Cloud): MiddlewareHandler {
  return async (c, next): Promise<void> => {
    if ((cloud.tokens.get(c.req.header("x-auth-token") ?? "")?.expiresAt ?? 0) <= cloud.timeline.now()) {
      throw keystoneError(401, UNAUTHENTICATED, { "www-authenticate": `Keystone uri="${originOf(c)}/identity"` });
    }
    await next();
  };
}

export function callerOf(cloud: Cloud, c: Context): User {
  return cloud.tokens.get(c.req.header("x-auth-token") ?? "")?.user ?? refuse(keystoneError(401, UNAUTHENTICATED));
}

/** Whether the caller may read or change a resource of this project, given the resource's ID. */
export function mayReach(cloud: Cloud, c: Context, projectId: string | undefined): boolean {
  const { project, isAdmin } = callerOf(cloud, c);
  return isAdmin || project.id === projectId;
}

export function keystone(cloud: Cloud): Hono {
  return new Hono()
    .post("/auth/tokens", async (c) => {
      const { auth } = await bodyOf(c, Login, ({ path }) => missing(String(path.at(-1)), String(path.at(-2))));
      const byCredential = auth.identity.methods.includes("application_credential");
      const user = byCredential ? credentialUser(cloud, auth) : passwordUser(cloud, auth);
      const { id, name, domain, project } = user;
      const role = user.isAdmin ? "admin" : "member";
      if (auth.scope && !isMeant(project, auth.scope.project, "project")) throw keystoneError(401, UNAUTHENTICATED);
      const scoped = byCredential || auth.scope !== undefined;
      const { token, expiresAt } = issueToken(cloud, user);
      // No service accepts an unscoped token.
      if (!scoped) cloud.tokens.delete(token);
      const body = {
        methods: auth.identity.methods,
        user: { id, name, domain },
        issued_at: `${isoMicroseconds(cloud.timeline.now())}Z`,
        expires_at: `${isoMicroseconds(expiresAt)}Z`,
        ...(scoped && {
          project,
          roles: [{ id: role, name: role }],
          catalog: catalog(cloud, project, c),
        }),
      };
      return c.json({ token: body }, 201, { "x-subject-token": token });
    })
    .delete("/auth/tokens", requireToken(cloud), (c) => {
      if (!cloud.tokens.delete(c.req.header("x-subject-token") ?? ""))
        throw keystoneError(404, "Failed to validate token");
      return c.body(null, 204);
    });
}

function missing(attribute: string, target: string): Refusal {
  const advice = "The server could not comply with the request since it is either malformed or otherwise incorrect.";
  return keystoneError(
    400,
    `Expecting to find ${attribute} in ${target}. ${advice} The client is assumed to be in error.`,
  );
}

function isMeant(
  item: Named & { domain: Named },
  { id, name, domain }: z.infer<typeof InDomain>,
  kind: string,
): boolean {
  if (id) return item.id === id;
  if (!name) throw missing("id or name", kind);
  if (!domain?.id && !domain?.name) throw missing("domain", kind);
  const inDomain = domain.id ? domain.id === item.domain.id : sameText(domain.name ?? "", item.domain.name);
  return inDomain && sameText(item.name, name);
}

function passwordUser(cloud: Cloud, { identity }: Auth): User {
  const given = identity.password?.user ?? refuse(missing("password", "identity"));
  const user = cloud.users.find((candidate) => isMeant(candidate, given, "user"));
  return user?.password === given.password ? user : refuse(keystoneError(401, UNAUTHENTICATED));
}

function credentialUser(cloud: Cloud, { identity, scope }: Auth): User {
  const given = identity.application_credential ?? refuse(missing("application_credential", "identity"));
  const owner = given.id ? undefined : (given.user ?? refuse(missing("user", "application_credential")));
  const ownerId = owner && cloud.users.find((user) => isMeant(user, owner, "user"))?.id;
  const credential = cloud.credentials.find(({ id, name, userId }) =>
    given.id ? id === given.id : name === given.name && userId === ownerId,
  );
  if (!credential && given.id) throw keystoneError(404, `Could not find Application Credential: ${given.id}.`);
  if (scope) {
    const reason = "Application credentials cannot request a scope.";
    throw keystoneError(401, `Error authenticating with application credential: ${reason}`);
  }
  const user = credential?.secret === given.secret && cloud.users.find(({ id }) => id === credential.userId);
  return user || refuse(keystoneError(401, UNAUTHENTICATED));
}

function catalog({ region, settings }: Cloud, project: Named, c: Context): object[] {
  const offered = Object.entries(endpointsAt(originOf(c), project.id, settings.computePath)).filter(([type]) =>
    settings.services.has(type),
  );
  return offered.map(([type, url]) => ({
    id: type,
    type,
    name: SERVICE_NAMES[type],
    endpoints: ["internal", "public"].map((kind) => ({
      id: `${type}-${kind}`,
      interface: kind,
      region,
      region_id: region,
      url,
    })),
  }));
}
