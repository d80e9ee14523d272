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
];

it.each(FOUND)("%s (%s)", async (_, provider, schedule) => {
  expect((await replay(backends[provider], schedule)).violations).toEqual([]);
});
