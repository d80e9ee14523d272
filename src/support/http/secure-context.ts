import { createSecureContext, type SecureContext } from "node:tls";
import { fingerprint } from "../fingerprint.js";
import { mountedRoots } from "./mounted-roots.js";
import type { Environment } from "./proxy.js";
import type { TlsOptions } from "./types.js";

/** Weak, so that a context lives only as long as a connection pool uses it. */
const contexts = new Map<string, WeakRef<SecureContext>>();

/**
 * One context for all that trust and present the same certificates, since parsed roots are large.
 * It holds no TLS session and no `insecure`: those stay with each connection pool.
 */
export function secureContextFor({ ca, cert, key }: TlsOptions, env: Environment): SecureContext {
  const mounted = ca ? [] : mountedRoots(env);
  // Of a string that has named a property V8 keeps one copy, so a bundle that many Secrets repeat is paid once.
  const id = fingerprint({ [ca ?? ""]: [cert, key, mounted] });
  const shared = contexts.get(id)?.deref();
  if (shared) return shared;

  // As in Go, any certificate of a chain can be the trusted one.
  const created = createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
  // The option `ca` would replace Node's own roots, which all contexts share, with a copy.
  for (const root of mounted) created.context.addCACert(root);
  for (const [other, context] of contexts) if (!context.deref()) contexts.delete(other);
  contexts.set(id, new WeakRef(created));
  return created;
}
