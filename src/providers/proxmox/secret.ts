import { X509Certificate } from "node:crypto";
import * as z from "zod";
import {
  type Access,
  type ClassInput,
  type Fault,
  httpURL,
  invalidField,
  parseCredentials,
  parseOrRefuse,
  refuseFaults,
  secretText,
  type VariableUse,
} from "../../kit/index.js";
import type { Environment } from "../../support/http/proxy.js";
import type { TlsOptions } from "../../support/http/types.js";
import { didYouMean } from "../../support/nearest.js";
import { acrossFields } from "../shared/fields.js";

export interface Credentials {
  /** Entry nodes, each ending in `/api2/json`. */
  urls: string[];
  login: { tokenID: string; tokenSecret: string } | { username: string; password: string };
  tls: TlsOptions;
}

const TRUE = /^(1|t|true)$/i;
const KEYS_BESIDE_VARIABLES = ["userData", "caCert", "insecure"];
const PAIRS = [
  ["tokenID", "tokenSecret"],
  ["username", "password"],
] as const;

function splitUrls(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

function isCertificate(pem: string): boolean {
  try {
    return Boolean(new X509Certificate(pem));
  } catch {
    return false;
  }
}

const urlsSchema = z
  .string()
  .refine(
    (text) => splitUrls(text).length > 0 && splitUrls(text).every((url) => httpURL.safeParse(url).success),
    "must be URLs such as https://pve1.example.com:8006, without a user name, separated by commas",
  );
const usernameSchema = z.string().regex(/^[^\s:/]+@[\w.-]+$/, "must be user@realm, such as mcm@pve");

const loginKeys = {
  url: urlsSchema
    .optional()
    .describe(
      "One or more entry nodes, separated by commas, such as `https://pve1.example.com:8006`. If the Secret has no key but `userData`, `caCert` and `insecure`, the driver's `PVE_API`, `PVE_USER`, `PVE_PASSWORD` and `PVE_INSECURE` apply.",
    ),
  tokenID: z
    .string()
    .regex(/^[!-~]+@[\w.-]+![\w.-]+$/, "must be user@realm!token, such as mcm@pve!driver")
    .optional()
    .describe("An API token's ID, `user@realm!token`."),
  tokenSecret: z
    .string()
    .regex(/^[!-~]+$/, "must be the token's value alone")
    .optional()
    .describe("The API token's value."),
  username: usernameSchema.optional().describe("`user@realm`, for a ticket login in place of a token."),
  password: z.string().optional().describe("The user's password. The user cannot have a second factor."),
  caCert: z
    .string()
    .refine(isCertificate, "must be a PEM certificate")
    .optional()
    .describe("The cluster's CA in PEM, as in `/etc/pve/pve-root-ca.pem`. Default: the system's roots."),
  insecure: z
    .string()
    .regex(/^(1|t|true|0|f|false)$/i, "must be true or false")
    .optional()
    .describe("`true` skips the verification of the server's certificate."),
};

const oneLogin = acrossFields((secret, refuse) => {
  const begun = PAIRS.filter((pair) => pair.some((key) => secret[key]));
  // The variables apply only as a whole, so that a Secret's password never goes to an address that it did not name.
  if (!secret.url && begun.length > 0) refuse("is required when the Secret has a login", "url");
  if (secret.url && begun.length === 0)
    refuse("is required with tokenSecret, or else username and password", "tokenID");
  if (begun.length > 1) refuse("cannot be combined with username and password", "tokenID");
  for (const pair of begun.length === 1 ? begun : []) {
    for (const key of pair) if (!secret[key]) refuse(`is required: a login needs ${pair.join(" and ")}`, key);
  }
});

const loginSchema = z.object(loginKeys).check(oneLogin);

export const secretSchema = z
  .object({ ...loginKeys, userData: z.string().describe("cloud-init or Ignition data. It reaches the VM unchanged.") })
  .check(oneLogin);

const variablesSchema = z.object({ PVE_API: urlsSchema, PVE_USER: usernameSchema, PVE_PASSWORD: z.string().min(1) });

/** A Secret that was meant to name a cluster must not count as empty, or the call would go to the one in PVE_API. */
export function strayKeyFaults(secret: ClassInput["secret"]): Fault[] {
  const values = secretText(secret);
  // With any part of a login, the schema asks for the rest.
  if (["url", ...PAIRS.flat()].some((key) => values[key])) return [];
  const known = Object.keys(loginKeys);
  return Object.keys(secret)
    .filter((key) => !KEYS_BESIDE_VARIABLES.includes(key))
    .map((key) => {
      const fault = known.includes(key) ? "is blank" : `is not a known key${didYouMean(key, known)}`;
      return {
        path: ["secret", key],
        message: `${fault}, and a Secret without url may have only ${KEYS_BESIDE_VARIABLES.join(", ")}`,
      };
    });
}

export function variablesUsed({ secret }: ClassInput, env: Environment): VariableUse[] {
  if (!env.PVE_API || Object.keys(secret).some((key) => !KEYS_BESIDE_VARIABLES.includes(key))) return [];
  return [
    { name: "PVE_API", gives: "endpoint" },
    { name: "PVE_USER", gives: "login" },
    { name: "PVE_PASSWORD", gives: "login" },
  ];
}

export function readCredentials(secret: ClassInput["secret"], env: Environment): Credentials {
  refuseFaults(strayKeyFaults(secret));
  const values = parseCredentials(loginSchema, secret);
  const { url, tokenID, tokenSecret = "", username = "", password = "", caCert: ca, insecure = "" } = values;
  if (url) {
    const login = tokenID ? { tokenID, tokenSecret } : { username, password };
    return { urls: splitUrls(url).map(apiUrl), login, tls: { ca, insecure: TRUE.test(insecure) } };
  }
  if (!env.PVE_API) throw invalidField(["secret", "url"], "is required, since PVE_API is not set");
  const { PVE_API, PVE_USER, PVE_PASSWORD } = parseOrRefuse(variablesSchema, { ...env }, []);
  return {
    urls: splitUrls(PVE_API).map(apiUrl),
    login: { username: PVE_USER, password: PVE_PASSWORD },
    tls: { ca, insecure: TRUE.test(env.PVE_INSECURE ?? "") },
  };
}

export function accessOf({ urls, login }: Credentials, { secret }: ClassInput): Access {
  const from = (key: string, variable: string): string[] => (secretText(secret).url ? ["secret", key] : [variable]);
  return {
    endpoint: { value: urls.join(", "), from: from("url", "PVE_API") },
    login:
      "tokenID" in login
        ? { value: `API token ${login.tokenID}`, from: ["secret", "tokenID"] }
        : { value: `user ${login.username}`, from: from("username", "PVE_USER") },
  };
}

/** Takes the address with or without `/api2/json`, and as the browser shows it. */
function apiUrl(text: string): string {
  const { origin, pathname } = new URL(text);
  return `${origin}${pathname.replace(/\/(api2\/json\/?)?$/, "")}/api2/json`;
}
