/** The Secret's keys, which are upstream's. Values arrive trimmed, and blank ones not at all. */
import { z } from "zod";
import { ALWAYS } from "../../driver/validation.js";

const text = z.string().optional();
const pem = z
  .string()
  .regex(/-----BEGIN /, "must be PEM text, which starts with -----BEGIN")
  .optional();

const keys = z.object({
  authURL: z
    .string()
    .refine(isKeystoneURL, "must be an http or https URL with no user or password in it")
    .describe("Keystone's address, with or without `/v3`."),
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

/** All that delete, status and list need. */
export const credentialsSchema = keys.superRefine(requireOneLogin, ALWAYS);

export const secretSchema = keys
  .extend({ userData: z.string().describe("Given to the server. At most 49,149 bytes, or 65,532 if it is base64.") })
  .superRefine(requireOneLogin, ALWAYS);

function isKeystoneURL(value: string): boolean {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  return url !== undefined && /^https?:$/.test(url.protocol) && !url.username && !url.password;
}

function requireOneLogin(secret: Partial<Credentials>, context: z.RefinementCtx): void {
  const refuse = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
  const { password, applicationCredentialSecret: appSecret, applicationCredentialID: appID } = secret;
  const domain = secret.domainID ?? secret.domainName;

  if (!password && !appSecret) refuse("password", "is required, or else applicationCredentialSecret");
  if (password && appSecret) refuse("password", "must not be set beside applicationCredentialSecret");
  if (appSecret && !appID && !secret.applicationCredentialName) {
    refuse(
      "applicationCredentialID",
      "is required with applicationCredentialSecret, or else applicationCredentialName",
    );
  }
  const namesUser = password || (!appID && secret.applicationCredentialName);
  if (namesUser && !secret.username) refuse("username", "is required with password or applicationCredentialName");
  if (password && !secret.tenantID && !secret.tenantName) refuse("tenantName", "is required, or else tenantID");
  const needsDomain = (namesUser && !secret.userDomainID && !secret.userDomainName) || (password && !secret.tenantID);
  if (needsDomain && !domain) refuse("domainName", "is required, or else domainID");
  if (secret.clientCert && !secret.clientKey) refuse("clientKey", "is required with clientCert");
}
