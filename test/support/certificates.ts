import { generate } from "selfsigned";

export interface Identity {
  cert: string;
  key: string;
}

export interface Authority {
  cert: string;
  /** For a server or a client, valid for that name and for 127.0.0.1. */
  issue(name: string): Promise<Identity>;
  /** An intermediate CA under this one. */
  delegate(name: string): Promise<Authority>;
}

const COMMON = { keyType: "ec", algorithm: "sha256" } as const;

/** A new CA, so that the repository holds no key and no certificate that expires. All values are PEM. */
export async function createAuthority(name = "test CA", parent?: Identity): Promise<Authority> {
  const own = await generate([{ name: "commonName", value: name }], {
    ...COMMON,
    ...(parent && { ca: parent }),
    extensions: [{ name: "basicConstraints", cA: true, critical: true }],
  });
  const ca = { cert: own.cert, key: own.private };
  return {
    cert: ca.cert,
    delegate: (value) => createAuthority(value, ca),
    async issue(value) {
      const { cert, private: key } = await generate([{ name: "commonName", value }], {
        ...COMMON,
        ca,
        extensions: [
          {
            name: "subjectAltName",
            altNames: [
              { type: 2, value },
              { type: 7, ip: "127.0.0.1" },
            ],
          },
        ],
      });
      return { cert, key };
    },
  };
}

/** Self-signed, with an RSA key of this size. */
export async function createRsaIdentity(value: string, keySize: number): Promise<Identity> {
  const { cert, private: key } = await generate([{ name: "commonName", value }], { algorithm: "sha256", keySize });
  return { cert, key };
}
