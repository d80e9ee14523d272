/** Schedules with which a long campaign once broke an invariant, shrunk. */
import { expect, it } from "vitest";
import { backends } from "./backends.js";
import { replay } from "./campaign.js";
import type { Schedule } from "./schedule.js";

const FOUND: [string, keyof typeof backends, Schedule][] = [
  [
    "a gateway's page with status 200 does not count as a port's deletion",
    "openstack",
    {
      steps: [
        { do: "add", name: "m-1", in: "a" },
        { do: "collect", lagMs: 0, in: "a", fault: { kind: "html", landsMs: 4000, on: "write", times: 12 } },
        { do: "remove", pick: 0, in: "a" },
      ],
    },
  ],
  [
    "a volume that appears a minute after its driver died, beside the finished machine, goes with that Machine",
    "openstack",
    {
      steps: [
        { do: "add", name: "m-1", in: "a" },
        { do: "restart", in: "a", fault: { kind: "hung", landsMs: 9000, on: "write" } },
        { do: "add", name: "m-1", in: "a", fault: { kind: "restart", on: "write" } },
      ],
    },
  ],
  [
    "a repeated delete finds the volume of a server that is gone, although one list omits it",
    "openstack",
    {
      steps: [
        { do: "add", name: "m-1", in: "a", fault: { kind: "refused", on: "login" }, waitMs: 240000 },
        { do: "remove", pick: 0, in: "a", waitMs: 300 },
        { do: "restart", in: "a", fault: { kind: "omit", on: "list", skip: 3 } },
      ],
    },
  ],
  [
    "a clone that begins half a minute after its driver died is collected, with its disk",
    "proxmox",
    {
      apart: "namespace",
      jitter: 1,
      shared: true,
      steps: [
        { do: "fill", in: "a" },
        { do: "add", name: "m-1", in: "a", waitMs: 60000 },
        {
          do: "limit",
          of: "volumes",
          spare: 0,
          in: "a",
          fault: { kind: "hung", landsMs: 1500, on: "write", skip: 2, times: 12 },
        },
        { do: "add", name: "m-1", in: "b", waitMs: 240000 },
        { do: "add", name: "m.1", in: "a", fault: { kind: "restart", on: "read", skip: 4 } },
        { do: "add", name: "m.1", in: "b" },
        { do: "add", name: "m-1", in: "a", waitMs: 60000 },
        { do: "restart", in: "a" },
      ],
    },
  ],
  [
    "the ISO of a VM that was removed by hand is swept, though another installation's namesake has taken its VMID",
    "proxmox",
    {
      apart: "namespace",
      steps: [
        { do: "add", name: "m-1", in: "a", waitMs: 60_000 },
        { do: "detach", pick: 0, in: "a" },
        { do: "add", name: "m-1", in: "b" },
      ],
    },
  ],
  [
    "a second VM, made because lists left out the first, blocks its Machine no longer than the shortage does",
    "proxmox",
    {
      steps: [
        { do: "fill", in: "a" },
        { do: "add", name: "m-1", in: "a", waitMs: 60_000 },
        { do: "status", pick: 0, in: "a", fault: { kind: "omit", on: "list", times: 3 }, waitMs: 240_000 },
      ],
    },
  ],
  [
    "a dead driver's late destroy does not strike the next VM that has the VMID",
    "proxmox",
    {
      apart: "place",
      steps: [
        { do: "fill", in: "a" },
        { do: "add", name: "m-1", in: "a", waitMs: 60_000 },
        { do: "free", in: "a" },
        { do: "boot", pick: 0, in: "a", waitMs: 12_000 },
        { do: "fill", in: "a", waitMs: 240_000 },
        { do: "abandon", pick: 0, in: "a" },
        { do: "remove", pick: 0, in: "a", fault: { kind: "refused", on: "write" } },
        { do: "add", name: "m-1", in: "b", fault: { kind: "restart", on: "login" }, waitMs: 1000 },
        { do: "add", name: "xm-1", in: "a", fault: { kind: "restart", landsMs: 9000, on: "write", skip: 2, times: 2 } },
        { do: "collect", lagMs: 2000, in: "a" },
      ],
    },
  ],
];

it.each(FOUND)("%s (%s)", async (_, provider, schedule) => {
  expect((await replay(backends[provider], schedule)).violations).toEqual([]);
});
