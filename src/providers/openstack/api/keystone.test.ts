import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { expect, it, onTestFinished } from "vitest";
import { createAuthority } from "../../../../test/support/certificates.js";
import { failureOf, startRig } from "../../../../test/support/openstack-rig.js";
import type { OpenStackEnv } from "../../../simulators/openstack/seed.js";
import { MINUTE } from "../../../support/clock.js";
import { createTransport } from "../../../support/http/transport.js";

const BLANK = { domainName: "", tenantName: "", username: "", password: "" };
const DEMO = { username: "demo", password: "demo-secret" };
const PROJECT = { domainName: "Default", tenantName: "demo" };
const STAFF = { username: "guest", password: "guest-secret", ...PROJECT };
const APP = { applicationCredentialSecret: "cred-secret" };

/** Besides the sample's user, the cloud has one in another domain than the project. */
async function poolWith(secret: (env: OpenStackEnv) => Record<string, string>) {
  const rig = await startRig();
  const { users, credentials, project } = rig.cloud.state();
  users.push({ id: "g", name: "guest", password: "guest-secret", domain: { id: "s1", name: "staff" }, project });
  credentials.push({ id: "c", name: "guest-cred", userId: "g", secret: "cred-secret" });
  return { rig, pool: rig.pool({ secret: { ...BLANK, ...secret(rig.env) } }) };
}

it.each<[string, (env: OpenStackEnv) => Record<string, string>]>([
  ["names", () => ({ ...DEMO, ...PROJECT })],
  ["domainID", () => ({ ...DEMO, domainID: "default", tenantName: "demo" })],
  ["tenantID", ({ project }) => ({ ...DEMO, domainName: "Default", tenantID: project.id })],
  [
    "IDs beside wrong names",
    ({ project }) => ({ ...DEMO, domainID: "default", domainName: "x", tenantID: project.id, tenantName: "x" }),
  ],
  ["userDomainName", () => ({ ...STAFF, userDomainName: "staff" })],
  ["userDomainID beside a wrong name", () => ({ ...STAFF, userDomainID: "s1", userDomainName: "x" })],
  ["a password beside a credential's ID", () => ({ ...DEMO, ...PROJECT, applicationCredentialID: "stale" })],
  ["an application credential's ID alone", () => ({ ...APP, applicationCredentialID: "c" })],
  [
    "an application credential as Gardener writes it",
    () => ({ ...APP, ...PROJECT, applicationCredentialID: "c", applicationCredentialName: "x" }),
  ],
  [
    "an application credential's name",
    () => ({ ...APP, ...PROJECT, applicationCredentialName: "lab-cred", username: "demo" }),
  ],
  [
    "the name of another domain's credential",
    () => ({ ...APP, ...PROJECT, applicationCredentialName: "guest-cred", username: "guest", userDomainName: "staff" }),
  ],
  [
    "line breaks after the values",
    ({ authURL }) => ({ ...PROJECT, authURL: `${authURL}\n`, username: "demo\r\n", password: "demo-secret\n" }),
  ],
  ["a slash after /v3", ({ authURL }) => ({ ...DEMO, ...PROJECT, authURL: `${authURL}/` })],
  ["no version in authURL", ({ authURL }) => ({ ...DEMO, ...PROJECT, authURL: authURL.replace("/v3", "") })],
  ["a slash and no version", ({ authURL }) => ({ ...DEMO, ...PROJECT, authURL: authURL.replace("v3", "") })],
])("logs in with %s", async (_, secret) => {
  const { rig, pool } = await poolWith(secret);
  expect((await pool.check()).filter(({ level }) => level !== "ok")).toEqual([]);
  expect(await pool.create("m")).toMatchObject({ nodeName: "m" });
  expect(rig.cloud.tally().logins).toBe(1);
});

it.each([
  ["a user of another domain", STAFF],
  ["a wrong project", { ...DEMO, ...PROJECT, tenantName: "x" }],
  ["a wrong credential secret", { applicationCredentialID: "c", applicationCredentialSecret: "wrong" }],
  ["a deleted credential", { ...APP, applicationCredentialID: "gone" }],
])("is Unauthenticated for %s, after one try", async (_, secret) => {
  const { rig, pool } = await poolWith(() => secret);
  expect((await failureOf(pool.list())).code).toBe("Unauthenticated");
  expect(rig.sent()).toHaveLength(1);
});

it("renews a token before it expires", async () => {
  const rig = await startRig();
  for (let minutes = 0; minutes <= 70; minutes += 10) {
    await rig.pool().list();
    rig.clock.advance(10 * MINUTE);
  }
  expect(rig.cloud.tally().logins).toBe(2);
  expect(rig.cloud.requests.filter(({ status }) => status === 401)).toEqual([]);
});

it("does not lend one credential's login to another", async () => {
  const rig = await startRig();
  await rig.pool().list();
  expect((await failureOf(rig.pool({ secret: { password: "wrong" } }).list())).code).toBe("Unauthenticated");
});

it("reaches Keystone with the Secret's CA and client certificate", async () => {
  const rig = await startRig({ connect: createTransport });
  const authority = await createAuthority();
  const [server, client] = await Promise.all([authority.issue("keystone"), authority.issue("driver")]);
  const keystone = createServer({ ...server, ca: authority.cert, requestCert: true }, (_, response) =>
    response.writeHead(401).end('{"error": {"message": "the handshake passed"}}'),
  );
  await once(keystone.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => keystone.close().closeAllConnections());
  const authURL = `https://127.0.0.1:${(keystone.address() as AddressInfo).port}/v3`;
  const outcome = async (tls) => (await failureOf(rig.pool({ secret: { authURL, ...tls } }).list())).message;
  const identity = { clientCert: client.cert, clientKey: client.key };

  expect(await outcome({ ...identity, caCert: authority.cert })).toContain("the handshake passed");
  expect(await outcome({ ...identity, insecure: "true" })).toContain("the handshake passed");
  expect(await outcome({ ...identity, insecure: "false" })).toContain("TLS failed");
  expect(await outcome({ caCert: authority.cert })).toContain("TLS failed");
});
