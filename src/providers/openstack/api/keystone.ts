import * as z from "zod";
import { DriverError, Login, type Runtime } from "../../../kit/index.js";
import type { HttpClient } from "../../../support/http/client.js";
import { parseJson } from "../../../support/json.js";
import { isTransient, OpenStackError } from "../errors.js";
import type { Credentials } from "../secret.js";
import { catalogSchema } from "./catalog.js";

/** Nova keeps using our token after it has responded, so we stop using a token well before it expires. */
const USABLE_SHARE_OF_LIFE = 0.8;

const tokenSchema = z.object({
  token: z.object({
    issued_at: z.coerce.date(),
    expires_at: z.coerce.date(),
    project: z.object({ id: z.string(), name: z.string() }),
    roles: z.array(z.object({ name: z.string() }).transform(({ name }) => name)).default([]),
    catalog: catalogSchema,
  }),
});

export type Token = z.output<typeof tokenSchema>["token"] & { value: string };

export function createLogin({ clock, signal }: Runtime, http: HttpClient, credentials: Credentials): Login<Token> {
  const url = `${credentials.authURL.replace(/\/+(v[23](\.\d+)?\/*)?$/, "")}/v3/auth/tokens`;
  const request = { service: "keystone", url, json: { auth: authOf(credentials) }, repeatable: true, isTransient };
  return new Login(clock, {
    async logIn(): Promise<Token> {
      const response = await http.send({ ...request, method: "POST" }, signal);
      if (response.status >= 300) throw new OpenStackError(`log in at ${url}`, response);
      const value = response.headers["x-subject-token"];
      const token = tokenSchema.safeParse(parseJson(response.text)).data?.token;
      if (value && token) return { ...token, value };
      throw new DriverError("Unavailable", `could not log in at ${url}: the answer holds no token for a project`);
    },
    // Both times come from Keystone's clock, because ours may differ from it.
    usableMs: ({ issued_at, expires_at }) => (expires_at.getTime() - issued_at.getTime()) * USABLE_SHARE_OF_LIFE,
  });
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
  // An application credential already belongs to a project, and Keystone rejects a request that also names a scope.
  const named = id ? { id } : { name: credentials.applicationCredentialName, user };
  const application_credential = { ...named, secret: credentials.applicationCredentialSecret };
  return { identity: { methods: ["application_credential"], application_credential } };
}

function idOrName(id: string | undefined, name: string | undefined): object | undefined {
  if (id) return { id };
  return name ? { name } : undefined;
}
