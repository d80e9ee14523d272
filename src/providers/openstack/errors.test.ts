import { describe, expect, it } from "vitest";
import {
  CREATE_SERVER,
  failureOf,
  neutronError,
  novaError,
  type Rig,
  startRig,
} from "../../../test/support/openstack-rig.js";
import { upstreamOn } from "../../../test/support/upstream-machine.js";

/** The error codes that Gardener's OpenStack extension reads out of a Machine's status. All but DEPLETED are final. */
const GARDENER = {
  UNAUTHENTICATED: /Authentication failed|Could not find Application Credential|invalid character|cannot fetch token/i,
  UNAUTHORIZED: /Unauthorized|not authorized|PolicyNotAuthorized|AccessDenied/i,
  QUOTA:
    /Quota.*exceeded|exceeded quota|Quotas|(?<!Request)LimitExceeded|number of ports exceeded|ExceedsAvailableQuota/i,
  RATE_LIMITS: /Too many requests|Throttling|RequestLimitExceeded/i,
  DEPENDENCIES: /Conflict|There are not enough hosts available|timeout while waiting for state|already busy for/i,
  CONFIGURATION: /notFound|Invalid value|Policy doesn't allow .* to be performed|violates constraint/i,
  DEPLETED: /ResourceExhausted|out of stock/i,
};

function readingOf({ code, message }: { code: string; message: string }) {
  const status = `machine codes error: code = [${code}] message = [${message}]`;
  return { code, classes: Object.keys(GARDENER).filter((name) => GARDENER[name].test(status)) };
}

const CREATE_PORT = /^POST .*\/ports$/;
const NOVA_MAKES_BOTH = { spec: { rootDiskType: undefined, subnetIDs: undefined } };
const answer = (pattern: RegExp, response: () => Response) => (rig: Rig) => rig.on(pattern, response);
const quota = (name, changes?) => (rig: Rig) => rig.cloud.quota(name, 0) ?? changes;
const fullSubnet = (changes?) => (rig: Rig) => {
  rig.cloud.state().subnets[0].cidr = "10.0.0.0/32";
  return changes;
};

async function fullGroup(rig: Rig) {
  await rig.pool({ spec: { serverGroupID: rig.env.hardServerGroup.id } }).create("first");
  return { spec: { serverGroupID: rig.env.hardServerGroup.id } };
}

it.each([
  ["no host", (rig: Rig) => rig.cloud.capacity("full"), "ResourceExhausted", ["DEPLETED"]],
  ["too few hosts for a group", fullGroup, "ResourceExhausted", ["DEPLETED"]],
  ["an absent flavor", () => ({ spec: { flavorName: "absent" } }), "ResourceExhausted", ["DEPLETED"]],
  ["a full subnet", fullSubnet(), "ResourceExhausted", ["DEPLETED"]],
  ["a full subnet under Nova's port", fullSubnet(NOVA_MAKES_BOTH), "ResourceExhausted", ["DEPLETED"]],
  ["Nova's quota", quota("cores"), "ResourceExhausted", ["QUOTA", "DEPLETED"]],
  ["Cinder's quota of volumes", quota("volumes"), "ResourceExhausted", ["QUOTA", "DEPLETED"]],
  ["Cinder's quota of gigabytes", quota("gigabytes"), "ResourceExhausted", ["QUOTA", "DEPLETED"]],
  ["Cinder's quota under Nova's volume", quota("volumes", NOVA_MAKES_BOTH), "ResourceExhausted", ["QUOTA", "DEPLETED"]],
  ["Neutron's quota", quota("port"), "ResourceExhausted", ["QUOTA", "DEPLETED"]],
  ["Neutron's quota under Nova's port", quota("port", NOVA_MAKES_BOTH), "ResourceExhausted", ["QUOTA", "DEPLETED"]],
  ["a disk over the size limit", quota("per_volume_gigabytes"), "InvalidArgument", []],
  ["a wrong password", () => ({ secret: { password: "wrong" } }), "Unauthenticated", ["UNAUTHENTICATED"]],
  [
    "a policy",
    answer(CREATE_SERVER, novaError(403, "forbidden", "Policy doesn't allow x to be performed.")),
    "PermissionDenied",
    ["CONFIGURATION"],
  ],
  [
    "a subnet that has just gone",
    answer(CREATE_PORT, neutronError(404, "SubnetNotFound", "Subnet x is gone.")),
    "InvalidArgument",
    ["CONFIGURATION"],
  ],
  [
    "a 409",
    answer(CREATE_SERVER, novaError(409, "conflictingRequest", "Conflict: port in use")),
    "FailedPrecondition",
    [],
  ],
  ["a rate limit", answer(CREATE_SERVER, novaError(429, "overLimit", "Too Many Requests")), "Unavailable", []],
  ["Nova's own 500", answer(/servers/, novaError(500, "computeFault", "<class 'CellNotFound'>")), "Internal", []],
  [
    "a gateway's page",
    answer(/./, () => new Response("<h1>Conflict NotFound</h1>", { status: 502 })),
    "Unavailable",
    [],
  ],
])("%s has its code, and reads rightly to Gardener", async (_, cause, code, classes) => {
  const rig = await startRig();
  const error = await failureOf(rig.pool((await cause(rig)) ?? {}).create("m"));
  expect(readingOf(error), error.message).toEqual({ code, classes });
});

describe("a resource that vanishes between two requests is a passing fault", () => {
  const PASSING = { code: "Aborted", classes: [] };

  it.each([
    ["before it is tagged", /^PUT .*\/tags$/, {}],
    ["before it gets its address pairs", /^PUT .*\/ports\//, NOVA_MAKES_BOTH],
  ])("if it is the port, %s", async (_, step, changes) => {
    const rig = await startRig();
    rig.on(step, (pass) => rig.cloud.state().ports.clear() ?? pass(), 1);
    const error = await failureOf(rig.pool(changes).create("m"));
    expect(readingOf(error), error.message).toEqual(PASSING);
  });

  it("if it is the marker in a list of servers", async () => {
    const rig = await startRig();
    await rig.pool().create("m");
    rig.cloud.pageSize(1);
    rig.on(/servers.*marker=/, novaError(400, "badRequest", "marker [1] not found"));
    expect(readingOf(await failureOf(rig.pool().list()))).toEqual(PASSING);
  });

  it.each(["ports", "volumes"])("if it is the marker in a list of %s", async (kind) => {
    const rig = await startRig();
    await rig.pool().create("m");
    rig.cloud.pageSize(1);
    rig.on(new RegExp(`/${kind}.*marker=`), (pass) => rig.cloud.state()[kind].clear() ?? pass(), 1);
    const error = await failureOf(rig.pool().list());
    expect(readingOf(error), error.message).toEqual(PASSING);
  });
});

describe("no error or log holds", () => {
  const TOKEN = "abcdef.0123456789abcdef";
  const userData = `#cloud-config\nbootstrap-token: ${TOKEN}\n${"# padding\n".repeat(400)}`;
  const encoded = btoa(userData);

  async function outputOf(rig: Rig, call: Promise<unknown>) {
    const { message } = await failureOf(call);
    expect(message).toContain("the cloud said");
    return [message, ...rig.lines, await rig.driver().metrics()].join("\n");
  }

  it.each([
    ["whole", encoded],
    ["cut short", `${encoded.slice(0, 90)}...`],
    ["without its start", encoded.slice(17)],
    ["decoded", userData],
  ])("user data that Nova echoes %s", async (_, echo) => {
    const rig = await startRig();
    rig.on(CREATE_SERVER, novaError(400, "badRequest", `the cloud said: '${echo}' is too long`));
    const output = await outputOf(rig, rig.pool({ secret: { userData } }).create("m"));
    expect(output).not.toContain(encoded.slice(42, 54));
    expect(output).not.toContain(TOKEN);
  });

  it.each([
    ["the password", { password: 'hush "hush"' }],
    ["a credential's secret", { password: "", applicationCredentialID: "c", applicationCredentialSecret: "hush-hush" }],
  ])("%s that Keystone echoes", async (_, secret) => {
    const rig = await startRig();
    rig.on(/tokens/, () => novaError(400, "error", `the cloud said: ${JSON.stringify(rig.sent()[0].json)}`)());
    expect(await outputOf(rig, rig.pool({ secret }).list())).not.toContain("hush");
  });

  it("a token that a service echoes", async () => {
    const rig = await startRig();
    const token = () => rig.sent().at(-1).headers["x-auth-token"];
    await upstreamOn(rig).machine("m");
    rig.on(/^DELETE/, () => novaError(403, "forbidden", `the cloud said: ${token()}`)());
    expect(await outputOf(rig, rig.pool().delete("m"))).not.toContain(token().slice(-12));
  });
});
