import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import tls from "node:tls";
import type { Environment } from "./proxy.js";

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/**
 * The certificates under /etc/ssl/certs (or SSL_CERT_DIR, and SSL_CERT_FILE) that are not among Node's own roots.
 * Go programs read that folder, so operators mount private CAs there; Node alone would ignore them.
 */
export function mountedRoots(env: Environment): string[] {
  const folders = (env.SSL_CERT_DIR || "/etc/ssl/certs").split(":");
  const files = folders.flatMap((folder) => orNone(() => readdirSync(folder)).map((name) => join(folder, name)));
  for (const file of [env.SSL_CERT_FILE, env.NODE_EXTRA_CA_CERTS]) if (file) files.push(file);
  const mounted = files.flatMap((file) => orNone(() => readFileSync(file, "utf8").match(CERTIFICATE) ?? []));
  const known = new Set(tls.rootCertificates.map(unwrapped));
  return [...new Set(mounted)].filter((certificate) => !known.has(unwrapped(certificate)));
}

/** Removes whitespace for comparison, because files wrap the same certificate at different line lengths. */
function unwrapped(certificate: string): string {
  return certificate.replace(/\s/g, "");
}

/** A missing folder, a subfolder or a dangling link holds no certificate. */
function orNone(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}
