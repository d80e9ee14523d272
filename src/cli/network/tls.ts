import { createPrivateKey, X509Certificate } from "node:crypto";
import { readBytes } from "../files.js";
import type { TlsFiles } from "../options.js";
import { UsageError } from "../usage.js";
import { type Address, formatAddress, isLocal } from "./address.js";

export interface MutualTls {
  cert: Buffer;
  key: Buffer;
  ca: Buffer;
}

const FLAGS = "--tls-cert, --tls-key and --tls-ca";

/**
 * Reads the files of the `--tls` flags. Without the flags it returns undefined, or throws if the address is not local.
 */
export async function readMutualTls(address: Address, files: TlsFiles): Promise<MutualTls | undefined> {
  const { tlsCert, tlsKey, tlsCa } = files;
  if (tlsCert === undefined && tlsKey === undefined && tlsCa === undefined) {
    if (isLocal(address)) return undefined;
    throw new UsageError(
      `${formatAddress(address)} is not a loopback address, and requests carry cloud credentials: give ${FLAGS}`,
    );
  }
  if (!tlsCert || !tlsKey || !tlsCa) throw new UsageError(`mutual TLS needs all of ${FLAGS}`);
  const [cert, key, ca] = await Promise.all([readBytes(tlsCert), readBytes(tlsKey), readBytes(tlsCa)]);
  const certificate = parsePem(`--tls-cert: ${tlsCert} holds no PEM certificate`, () => new X509Certificate(`${cert}`));
  const privateKey = parsePem(`--tls-key: ${tlsKey} holds no unencrypted PEM key`, () => createPrivateKey(key));
  parsePem(`--tls-ca: ${tlsCa} holds no PEM certificate`, () => new X509Certificate(`${ca}`));
  if (!certificate.checkPrivateKey(privateKey))
    throw new UsageError(`--tls-key: ${tlsKey} is not the key of ${tlsCert}`);
  return { cert, key, ca };
}

function parsePem<T>(complaint: string, parse: () => T): T {
  try {
    return parse();
  } catch {
    throw new UsageError(complaint);
  }
}
