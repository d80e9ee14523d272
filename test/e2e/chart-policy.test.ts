/** The admission policy on kube-system's Secrets. waiting.test.ts has the bridge make tokens again under it. */
import { randomBytes } from "node:crypto";
import { beforeAll, describe, expect, it } from "vitest";
import { CHART, helm, openCluster, RELEASE } from "./support/cluster.js";
import type { Kube, KubeObject } from "./support/kube.js";
import { uniqueName } from "./support/machines.js";
import { waitFor } from "./support/processes.js";
import { install, prepareTarget } from "./support/release.js";

const TOKEN = "bootstrap.kubernetes.io/token";
const ACCOUNT_TOKEN = "kubernetes.io/service-account-token";
const REFUSED = { status: 403, message: expect.stringContaining("may create and delete only bootstrap tokens") };

/** No Machine's token has such a name, since its ID is hexadecimal. */
const tokenName = (): string => `bootstrap-token-z${randomBytes(3).toString("hex").slice(1)}`;

function secret(name: string, type?: string): KubeObject {
  const annotations = { "kubernetes.io/service-account.name": "absent" };
  return { apiVersion: "v1", kind: "Secret", metadata: { name, annotations }, type };
}

/** The API server takes a moment to load a policy. Returns the account's client for kube-system. */
async function confined(account: Kube): Promise<Kube> {
  const tryCreate = () => account.request("POST", "/api/v1/namespaces/kube-system/secrets?dryRun=All", secret("any"));
  await waitFor("the policy to hold", () =>
    tryCreate().then(
      () => false,
      ({ message }) => /Policy/.test(message),
    ),
  );
  return account.in("kube-system");
}

async function installInTarget(): Promise<Kube> {
  return (await install({})).account;
}

async function installElsewhere(): Promise<Kube> {
  const values = { target: { kubeconfigSecret: { name: "target" } } };
  const { namespace, account } = await install(values);
  await prepareTarget(namespace, values);
  return account;
}

describe.each([
  ["the release's cluster", installInTarget],
  ["a separate target cluster", installElsewhere],
])("in %s, the controller", (_, open) => {
  let admin: Kube;
  let account: Kube;
  beforeAll(async () => {
    admin = (await openCluster()).admin.in("kube-system");
    account = await confined(await open());
  });

  it("creates and deletes a bootstrap token, and is told when it is gone", async () => {
    const name = tokenName();
    await account.create(secret(name, TOKEN));
    await account.delete("Secret", name);
    await expect(account.delete("Secret", name)).rejects.toMatchObject({ status: 404 });
  });

  it.each([
    ["a plain Secret", uniqueName("plain"), undefined],
    ["a service account's token", uniqueName("account"), ACCOUNT_TOKEN],
    ["a plain Secret with a token's name", tokenName(), undefined],
    ["a service account's token with a token's name", tokenName(), ACCOUNT_TOKEN],
    ["a token's type under another name", uniqueName("other"), TOKEN],
    ["a token's type under a longer name", `${tokenName()}0`, TOKEN],
    ["a token's type under a name with a prefix", `a-${tokenName()}`, TOKEN],
    ["an external request", uniqueName("request"), "external.mcm-driver/request"],
  ])("can neither create nor delete %s, as others still can", async (_, name, type) => {
    await expect(account.create(secret(name, type))).rejects.toMatchObject(REFUSED);
    await admin.create(secret(name, type));
    await expect(account.delete("Secret", name)).rejects.toMatchObject(REFUSED);
    await admin.delete("Secret", name);
  });

  it("can still read any Secret whose name it knows", async () => {
    const { metadata } = await admin.create(secret(uniqueName("plain")));
    const read = await account.request("GET", `/api/v1/namespaces/kube-system/secrets/${metadata.name}`);
    expect(read.metadata.uid).toBe(metadata.uid);
    await admin.delete("Secret", metadata.name);
  });
});

it("lets external's requests through where they are kept in kube-system", async () => {
  const account = await confined((await install({ external: { namespace: "kube-system" } })).account);
  const name = uniqueName("request");
  await account.create(secret(name, "external.mcm-driver/request"));
  await account.delete("Secret", name);
  await expect(account.create(secret(name, ACCOUNT_TOKEN))).rejects.toMatchObject(REFUSED);
});

it.each([
  ["--kube-version=1.30.0-gke.1", true],
  // As after `helm upgrade --reuse-values` from an older chart.
  ["--set=target.admissionPolicy=null", true],
  ["--kube-version=1.29.9", false],
  ["--set=target.admissionPolicy=false", false],
  ["--set=target.enabled=false", false],
  ["--set=target.kubeconfigSecret.name=target", false],
])("with %s, renders the policy: %s", async (flag, rendered) => {
  expect((await helm("any", "template", RELEASE, CHART, flag)).includes("ValidatingAdmissionPolicy")).toBe(rendered);
});
