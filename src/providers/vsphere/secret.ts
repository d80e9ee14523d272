import * as z from "zod";
import { type ClassInput, parseCredentials } from "../../kit/index.js";
import type { TlsOptions } from "../../support/http/types.js";
import { xmlText } from "./api/xml.js";

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

const loginSchema = z.object({
  vsphereHost: z
    .string()
    .refine((host) => sdkUrl(host) !== undefined, "must be a host with an optional port, such as vcenter.example.com")
    .describe("vCenter's host name or address, with an optional port. An `https://` URL is accepted too."),
  vsphereUsername: xmlText.describe("The user, such as `mcm@vsphere.local`."),
  vspherePassword: xmlText.describe("The user's password."),
  vsphereInsecureSSL: z
    .string()
    .optional()
    .describe("`true` or `1` skips the verification of vCenter's certificate. Prefer `caCert`."),
  caCert: z
    .string()
    .includes("-----BEGIN CERTIFICATE-----", "must hold certificates in PEM form")
    .optional()
    .describe("PEM certificates to trust instead of the system's, such as vCenter's own root."),
});

export const secretSchema = loginSchema.extend({
  userData: z
    .string()
    .describe("The user data that the VM runs at its first boot: a script, a cloud-config or an Ignition config."),
});

export interface Credentials {
  url: string;
  username: string;
  password: string;
  tls: TlsOptions;
}

export function readCredentials({ secret }: ClassInput): Credentials {
  const values = parseCredentials(loginSchema, secret);
  return {
    url: sdkUrl(values.vsphereHost) ?? "",
    username: values.vsphereUsername,
    password: values.vspherePassword,
    tls: { ca: values.caCert, insecure: /^(true|1)$/i.test(values.vsphereInsecureSSL ?? "") },
  };
}

/**
 * Returns the URL of the API. Plain HTTP would expose the password, so it is allowed only for a loopback address, as
 * with a tunnel or a simulator.
 */
function sdkUrl(host: string): string | undefined {
  const text = host.includes("://") ? host : `https://${host}`;
  if (!URL.canParse(text)) return undefined;
  const { protocol, hostname, origin, href } = new URL(text);
  const safe = protocol === "https:" || (protocol === "http:" && LOOPBACK.test(hostname));
  return safe && ["/", "/sdk", "/sdk/"].includes(href.slice(origin.length)) ? `${origin}/sdk` : undefined;
}
