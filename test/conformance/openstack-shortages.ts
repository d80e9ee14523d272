/** The ways in which OpenStack says that it has no room. */
import type { Interceptor, ShortageCause } from "../../src/conformance/harness.js";

const PROJECT = /^project \w+ in \w+$/;
const ZONE = /^zone (?!unknown)/;
const BOTH = ["port", "volume"];
/** As oslo.limit words it. Neither the simulator nor the lab has unified limits, so the proxy speaks for them. */
const OVER_LIMIT =
  "Project 0f3c is over a limit for [Resource class:VCPU is over limit of 20 due to current usage 20 and delta 2]";

const refuseAtOnce: Interceptor = ({ method, url }, pass) =>
  method === "POST" && url.pathname.endsWith("/servers")
    ? { status: 403, body: JSON.stringify({ forbidden: { code: 403, message: OVER_LIMIT } }) }
    : pass();

const rewordFault: Interceptor = async (_, pass) => {
  const reply = await pass();
  return { ...reply, body: String(reply.body).replace(/No valid host was found[^"]*/g, OVER_LIMIT) };
};

function quota(name: string, resource: ShortageCause["resource"], reason: RegExp, kept = BOTH): ShortageCause {
  return {
    title: `the quota ${name}`,
    cause: ({ knobs }) => knobs.quota(name, 0),
    reason,
    resource,
    scope: PROJECT,
    kept,
  };
}

export const openstackShortages: ShortageCause[] = [
  quota("instances", "servers", /Quota exceeded for instances/),
  quota("cores", "cores", /Quota exceeded for cores/),
  quota("ram", "memory", /Quota exceeded for ram/),
  quota("volumes", "volumes", /VolumeLimitExceeded/, ["port"]),
  quota("gigabytes", "storage", /VolumeSizeExceedsAvailableQuota/, ["port"]),
  quota("port", "ports", /OverQuota/, []),
  {
    title: "a unified limit, as a 403",
    cause: (_, proxy) => proxy.intercept(refuseAtOnce),
    reason: /is over a limit/,
    resource: "cores",
    scope: PROJECT,
    kept: BOTH,
  },
  {
    title: "a unified limit, as a late fault",
    async cause({ setCapacity }, proxy) {
      await setCapacity("full");
      proxy.intercept(rewordFault);
    },
    reason: /is over a limit/,
    resource: "cores",
    scope: PROJECT,
    kept: BOTH,
  },
  {
    title: "hosts that find out late",
    cause: ({ knobs }) => knobs.fail("spawn", "on"),
    reason: /Exceeded maximum number of retries/,
    resource: "hosts",
    scope: ZONE,
    kept: BOTH,
  },
  {
    title: "hosts, all of a zone being disabled",
    cause: ({ knobs }) => knobs.hosts("disabled"),
    reason: /availability zone is not available/,
    resource: "hosts",
    scope: ZONE,
    kept: BOTH,
  },
  {
    title: "room in Cinder's backends",
    cause: ({ knobs }) => knobs.fail("volume", "on"),
    reason: /any available weighted backend/,
    resource: "storage",
    scope: ZONE,
    kept: ["port"],
  },
];
