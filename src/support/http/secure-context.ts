import { createSecureContext, type SecureContext } from "node:tls";
import { fingerprint } from "../fingerprint.js";
import { mountedRoots } from "./mounted-roots.js";
import type { Environment } from "./proxy.js";
import type { TlsOptions } from "./types.js";

/** The references are weak, so that a TLS context lives only as long as a connection pool uses it. */
const contexts = new Map<string, WeakRef<SecureContext>>();

/**
 * Returns a TLS context that all connection pools with the same certificates share, because parsed root certificates
 * take much memory. TLS sessions and the `insecure` option are not shared: they stay with each pool.
 */
export function secureContextFor({ ca, cert, key }: TlsOptions, env: Environment): SecureContext {
  const mounted = ca ? [] : mountedRoots(env);
  // V8 keeps only one copy of a string that has been used as a property name. Using the CA bundle as one therefore
  // stores it once, however many Secrets repeat it.
  const id = fingerprint({ [ca ?? ""]: [cert, key, mounted] });
  const shared = contexts.get(id)?.deref();
  if (shared) return shared;

  // As in Go, any certificate of a chain can be the trusted one.
  const created = createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
  // Passing these in the option `ca` would replace Node's built-in roots, which all contexts share, with a copy.
  for (const root of mounted) created.context.addCACert(root);
  for (const [other, context] of contexts) if (!context.deref()) contexts.delete(other);
  contexts.set(id, new WeakRef(created));
  return created;
}
