/** The service account: its keys, and the endpoint that trades a signed JWT for a token. */
import { generateKeyPairSync, type KeyObject, randomBytes, randomUUID, verify } from "node:crypto";
import { MINUTE, SECOND } from "../../support/clock.js";
import { parseJson, valueAt } from "../../support/json.js";
import type { Cloud } from "./model.js";

const TOKEN_LIFETIME_MS = 60 * MINUTE;
const IDENTITY = {
  iss: "machines-a1b2c3@sa.stackit.cloud",
  sub: "e1f7b3d5-8a46-4c29-b07e-5d2c4a9f1b65",
  aud: "https://stackit-service-account-prod.apps.01.cf.eu01.stackit.cloud",
};

/** Making an RSA key takes long, so the n-th key of every simulator in a process is the same one. */
const keyPairs: { publicKey: KeyObject; privateKey: string }[] = [];

/** Returns the key file, as the portal would offer it for download. */
export function issueKey(cloud: Cloud, index: number, tokenEndpoint: string): { id: string; file: string } {
  keyPairs[index] ??= newKeyPair();
  const { publicKey, privateKey } = keyPairs[index];
  const id = randomUUID();
  cloud.keys.set(id, publicKey);
  const credentials = { kid: id, ...IDENTITY, privateKey, tokenEndpoint };
  return { id, file: JSON.stringify({ id, active: true, keyAlgorithm: "RSA_2048", credentials }) };
}

function newKeyPair(): (typeof keyPairs)[number] {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  return { publicKey, privateKey: privateKey.export({ type: "pkcs8", format: "pem" }).toString() };
}

export async function grantToken(cloud: Cloud, request: Request): Promise<Response> {
  const now = cloud.timeline.now();
  const isForm = request.headers.get("content-type")?.startsWith("application/x-www-form-urlencoded");
  const form = new URLSearchParams(isForm ? await request.text() : "");
  const isJwt = form.get("grant_type") === "urn:ietf:params:oauth:grant-type:jwt-bearer";
  const keyID = isJwt ? signerOf(cloud, form.get("assertion") ?? "") : undefined;
  if (!keyID) {
    const error = { timeStamp: new Date(now).toISOString(), path: "/token", status: 400, error: "Bad Request" };
    return Response.json({ ...error, message: "the assertion is not valid" }, { status: 400 });
  }
  for (const [token, { expiresAt }] of cloud.tokens) if (expiresAt <= now) cloud.tokens.delete(token);
  const token = randomBytes(32).toString("base64url");
  cloud.tokens.set(token, { keyID, expiresAt: now + TOKEN_LIFETIME_MS });
  const expires_in = TOKEN_LIFETIME_MS / SECOND;
  return Response.json({ access_token: token, refresh_token: "", expires_in, scope: "", token_type: "Bearer" });
}

export function isAuthorized(cloud: Cloud, authorization = ""): boolean {
  const token = cloud.tokens.get(/^Bearer (.+)$/.exec(authorization)?.[1] ?? "");
  return token !== undefined && token.expiresAt > cloud.timeline.now() && cloud.keys.has(token.keyID);
}

/** The ID of the key that signed a valid assertion. */
function signerOf(cloud: Cloud, assertion: string): string | undefined {
  const [head = "", body = "", signature = ""] = assertion.split(".");
  const [header, claims] = [head, body].map((part) => parseJson(Buffer.from(part, "base64url").toString()));
  const keyID = String(valueAt(header, "kid"));
  const key = cloud.keys.get(keyID);
  const valid =
    key !== undefined &&
    valueAt(header, "alg") === "RS512" &&
    Object.entries(IDENTITY).every(([claim, value]) => valueAt(claims, claim) === value) &&
    typeof valueAt(claims, "jti") === "string" &&
    Number(valueAt(claims, "exp")) * SECOND > cloud.timeline.now() &&
    verify("sha512", Buffer.from(`${head}.${body}`), key, Buffer.from(signature, "base64url"));
  return valid ? keyID : undefined;
}
