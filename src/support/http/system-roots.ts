import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import type { Environment } from "./proxy.js";

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/**
 * Node's own roots plus every certificate under /etc/ssl/certs (or SSL_CERT_DIR, and SSL_CERT_FILE).
 * Go programs read that folder, so operators mount private CAs there; Node alone would ignore them.
 */
export function systemRoots(env: Environment): string[] {
  const folders = (env.SSL_CERT_DIR || "/etc/ssl/certs").split(":");
  const files = folders.flatMap((folder) => orNone(() => readdirSync(folder)).map((name) => join(folder, name)));
  for (const file of [env.SSL_CERT_FILE, env.NODE_EXTRA_CA_CERTS]) if (file) files.push(file);
  const mounted = files.flatMap((file) => orNone(() => readFileSync(file, "utf8").match(CERTIFICATE) ?? []));
  return [...new Set([...rootCertificates, ...mounted])];
}

/** A missing folder, a subfolder or a dangling link holds no certificate. */
function orNone(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}
