import { generate } from "selfsigned";

export interface Identity {
  cert: string;
  key: string;
}

export interface Authority {
  cert: string;
  /** For a server or a client, valid for that name and for 127.0.0.1. */
  issue(name: string): Promise<Identity>;
}

const COMMON = { keyType: "ec", algorithm: "sha256" } as const;

/** A new CA, so that the repository holds no key and no certificate that expires. All values are PEM. */
export async function createAuthority(name = "test CA"): Promise<Authority> {
  const root = await generate([{ name: "commonName", value: name }], {
    ...COMMON,
    extensions: [{ name: "basicConstraints", cA: true, critical: true }],
  });
  return {
    cert: root.cert,
    async issue(value) {
      const { cert, private: key } = await generate([{ name: "commonName", value }], {
        ...COMMON,
        ca: { cert: root.cert, key: root.private },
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
