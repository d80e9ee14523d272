/** One login for each credential. */
import { z } from "zod";
import { DriverError } from "../../../driver/errors.js";
import type { ProviderContext } from "../../../driver/provider.js";
import { createCache } from "../../../support/cache.js";
import type { HttpClient } from "../../../support/http/client.js";
import { parseJson } from "../../../support/json.js";
import { abortable } from "../../../support/signals.js";
import { refusalOf } from "../errors.js";
import type { Credentials } from "../secret.js";
import { type Catalog, catalogSchema } from "./catalog.js";
import { isPassingFault } from "./service.js";

/** Nova goes on using a token after it has answered, so one near its end is not handed out. */
const USABLE_SHARE_OF_LIFE = 0.8;

const tokenSchema = z.object({
  token: z.object({
    issued_at: z.coerce.date(),
    expires_at: z.coerce.date(),
    project: z.object({ id: z.string(), name: z.string() }),
    roles: z.array(z.object({ name: z.string() })).default([]),
    catalog: catalogSchema,
  }),
});

export interface Login {
  token: string;
  /** By Keystone's clock alone, since ours may differ. */
  lifeMs: number;
  project: { id: string; name: string };
  roles: string[];
  catalog: Catalog;
}

export interface Keystone {
  login(signal: AbortSignal): Promise<Login>;
  /** However many calls were refused with this token, one new login follows. */
  expire(login: Login): void;
}

export function createKeystone(context: ProviderContext, http: HttpClient, credentials: Credentials): Keystone {
  const logins = createCache<Login>(context.clock, ({ lifeMs }) => lifeMs * USABLE_SHARE_OF_LIFE);
  const url = `${credentials.authURL.replace(/\/+(v[23](\.\d+)?\/*)?$/, "")}/v3/auth/tokens`;

  async function logIn(): Promise<Login> {
    const json = { auth: authOf(credentials) };
    const response = await http.send(
      { service: "keystone", method: "POST", url, json, repeatable: true, isTransient: isPassingFault },
      context.signal,
    );
    if (response.status >= 300) throw refusalOf(`log in at ${url}`, response, []);
    const token = response.headers["x-subject-token"];
    const body = tokenSchema.safeParse(parseJson(response.text)).data?.token;
    if (!token || !body) {
      throw new DriverError("Unavailable", `could not log in at ${url}: the answer holds no token for a project`);
    }
    const { issued_at, expires_at, project, roles, catalog } = body;
    const lifeMs = expires_at.getTime() - issued_at.getTime();
    return { token, lifeMs, project, roles: roles.map(({ name }) => name), catalog };
  }

  return {
    login: (signal: AbortSignal): Promise<Login> => abortable(logins.get("", logIn), signal),
    expire: (login: Login): void => logins.drop("", login),
  };
}

function authOf(credentials: Credentials): object {
  const { username, password, tenantID, tenantName, applicationCredentialID: id } = credentials;
  const domain = idOrName(credentials.domainID, credentials.domainName);
  const user = { name: username, domain: idOrName(credentials.userDomainID, credentials.userDomainName) ?? domain };
  if (password) {
    return {
      identity: { methods: ["password"], password: { user: { ...user, password } } },
      scope: { project: tenantID ? { id: tenantID } : { name: tenantName, domain } },
    };
  }
  // An application credential has its own scope, and Keystone refuses one that asks for any.
  const named = id ? { id } : { name: credentials.applicationCredentialName, user };
  const application_credential = { ...named, secret: credentials.applicationCredentialSecret };
  return { identity: { methods: ["application_credential"], application_credential } };
}

function idOrName(id: string | undefined, name: string | undefined): object | undefined {
  if (id) return { id };
  return name ? { name } : undefined;
}
