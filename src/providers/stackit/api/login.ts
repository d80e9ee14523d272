/** The service-account key flow: a JWT that we sign is traded for an access token. */
import { createPrivateKey, type KeyObject, randomUUID, sign } from "node:crypto";
import { readFile } from "node:fs/promises";
import * as z from "zod";
import { httpURL, invalidField, parseOrRefuse, type Runtime } from "../../../kit/index.js";
import { SECOND } from "../../../support/clock.js";
import type { HttpClient } from "../../../support/http/client.js";
import type { Environment } from "../../../support/http/proxy.js";
import { parseJson } from "../../../support/json.js";
import { StackitError } from "../errors.js";
import type { ServiceAccountKey } from "../secret.js";

const DEFAULT_TOKEN_URL = "https://service-account.api.stackit.cloud/token";
const ASSERTION_SECONDS = 3600;
export const KEY_PATH = ["secret", "serviceaccount.json"];

const tokenSchema = z.object({ access_token: z.string().min(1), expires_in: z.number().positive() });

export interface Token {
  value: string;
  lifetimeMs: number;
}

export function requireKey(key: ServiceAccountKey | undefined): ServiceAccountKey {
  if (!key) throw invalidField(KEY_PATH, "is empty, which needs STACKIT_NO_AUTH=true");
  return key;
}

export async function logIn({ clock, env, signal }: Runtime, http: HttpClient, key: ServiceAccountKey): Promise<Token> {
  // Despite its name, the variable holds the whole URL.
  const source = env.STACKIT_TOKEN_BASEURL ? ["STACKIT_TOKEN_BASEURL"] : [...KEY_PATH, "tokenEndpoint"];
  const url = parseOrRefuse(httpURL, env.STACKIT_TOKEN_BASEURL || key.tokenEndpoint || DEFAULT_TOKEN_URL, source);
  const assertion = signAssertion(key, await privateKeyOf(key, env), clock.now());
  const response = await http.send(
    {
      service: "token",
      method: "POST",
      url,
      headers: { "content-type": "application/x-www-form-urlencoded" },
      body: new URLSearchParams({ grant_type: "urn:ietf:params:oauth:grant-type:jwt-bearer", assertion }).toString(),
      repeatable: true,
    },
    signal,
  );
  const token = tokenSchema.safeParse(parseJson(response.text)).data;
  if (response.status === 200 && token) return { value: token.access_token, lifetimeMs: token.expires_in * SECOND };
  const isRejected = [400, 401, 403].includes(response.status);
  throw new StackitError("log in", response, assertion, isRejected ? "Unauthenticated" : undefined);
}

function signAssertion({ kid, iss, sub, aud }: ServiceAccountKey, privateKey: KeyObject, now: number): string {
  const iat = Math.floor(now / SECOND);
  const header = { alg: "RS512", typ: "JWT", kid };
  const claims = { iss, sub, aud, jti: randomUUID(), iat, exp: iat + ASSERTION_SECONDS };
  const signed = [header, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${signed}.${sign("sha512", Buffer.from(signed), privateKey).toString("base64url")}`;
}

/**
 * A key file has no private key if its owner uploaded their own public key. As in STACKIT's SDK, the environment
 * variables take precedence over the file.
 */
async function privateKeyOf(key: ServiceAccountKey, env: Environment): Promise<KeyObject> {
  const { STACKIT_PRIVATE_KEY: text, STACKIT_PRIVATE_KEY_PATH: file } = env;
  try {
    const privateKey = createPrivateKey(text || (file ? await readFile(file) : (key.privateKey ?? "")));
    if (privateKey.asymmetricKeyType === "rsa") return privateKey;
  } catch {
    // The error is thrown below, with a message that cannot contain the key.
  }
  const path = text ? ["STACKIT_PRIVATE_KEY"] : file ? ["STACKIT_PRIVATE_KEY_PATH"] : [...KEY_PATH, "privateKey"];
  throw invalidField(path, "must give an RSA private key in PEM form, without a passphrase");
}
