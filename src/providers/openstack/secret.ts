/** The Secret's keys, which are upstream's. Values arrive trimmed, and blank ones not at all. */
import * as z from "zod";
import { type Access, httpURL } from "../../kit/index.js";
import { acrossFields } from "../shared/fields.js";

const text = z.string().optional();
const pem = z
  .string()
  .regex(/-----BEGIN /, "must be PEM text, which starts with -----BEGIN")
  .optional();

const keys = z.object({
  authURL: httpURL.describe("Keystone's address, with or without `/v3`."),
  username: text.describe("Required with `password`, and with `applicationCredentialName`."),
  password: text.describe("Either this or `applicationCredentialSecret` is required."),
  applicationCredentialID: text.describe("It wins over `applicationCredentialName`."),
  applicationCredentialName: text.describe("In place of the ID; needs `username` and the user's domain."),
  applicationCredentialSecret: text.describe("The application credential's secret."),
  domainName: text.describe("The project's domain, and the user's unless `userDomainName` or `userDomainID` is set."),
  domainID: text.describe("It wins over `domainName`."),
  tenantName: text.describe("The project. With `password`, this or `tenantID` is required."),
  tenantID: text.describe("It wins over `tenantName`."),
  userDomainName: text.describe("The user's domain, where it is not the project's."),
  userDomainID: text.describe("It wins over `userDomainName`."),
  caCert: pem.describe("PEM certificates that replace the system's roots."),
  clientCert: pem.describe("A PEM certificate for mutual TLS."),
  clientKey: pem.describe("Its PEM key."),
  insecure: z.enum(["true", "false"]).optional().describe("`true` skips the verification of certificates."),
});

export type Credentials = z.output<typeof keys>;

const oneLogin = acrossFields((secret, refuse) => {
  const { password, applicationCredentialSecret: appSecret, applicationCredentialID: appID } = secret;
  const domain = secret.domainID ?? secret.domainName;

  if (!password && !appSecret) refuse("is required, or else applicationCredentialSecret", "password");
  if (password && appSecret) refuse("must not be set beside applicationCredentialSecret", "password");
  if (appSecret && !appID && !secret.applicationCredentialName) {
    refuse(
      "is required with applicationCredentialSecret, or else applicationCredentialName",
      "applicationCredentialID",
    );
  }
  const namesUser = password || (!appID && secret.applicationCredentialName);
  if (namesUser && !secret.username) refuse("is required with password or applicationCredentialName", "username");
  if (password && !secret.tenantID && !secret.tenantName) refuse("is required, or else tenantID", "tenantName");
  const needsDomain = (namesUser && !secret.userDomainID && !secret.userDomainName) || (password && !secret.tenantID);
  if (needsDomain && !domain) refuse("is required, or else domainID", "domainName");
  if (secret.clientCert && !secret.clientKey) refuse("is required with clientCert", "clientKey");
});

/** All that delete, status and list need. */
export const credentialsSchema = keys.check(oneLogin);

export const secretSchema = keys
  .extend({ userData: z.string().describe("Given to the server. At most 49,149 bytes, or 65,532 if it is base64.") })
  .check(oneLogin);

export function accessOf(credentials: Credentials): Access {
  const { authURL, username, password, tenantID, tenantName, applicationCredentialID: id } = credentials;
  const login = (key: keyof Credentials, value: string): Access["login"] => ({ value, from: ["secret", key] });
  const endpoint = { value: authURL, from: ["secret", "authURL"] };
  if (password) return { endpoint, login: login("username", `user ${username} in project ${tenantID ?? tenantName}`) };
  if (id) return { endpoint, login: login("applicationCredentialID", `application credential ${id}`) };
  const named = `application credential ${credentials.applicationCredentialName} of user ${username}`;
  return { endpoint, login: login("applicationCredentialName", named) };
}
