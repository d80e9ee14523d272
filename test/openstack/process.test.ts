import { describe, expect, it } from "vitest";
import { afterEachKill } from "../../src/conformance/faults.js";
import { POD_CIDRS, withSpec } from "../conformance/openstack-machines.js";
import { LOGIN, lab, onLab, SERVER_CREATE } from "./backend.js";
import { serve } from "./command.js";

describe.concurrent("a driver process that gets SIGKILL after any write of a create, and is restarted", () => {
  it(
    "finishes with one server, one tagged port with all pod ranges, and one volume",
    onLab(
      (rig) =>
        afterEachKill(rig, async (name, moment) => {
          await rig.expectMachine(name, (await rig.calls.create(name)).providerId, moment);
          const [port] = await lab.api.list("ports", { name });
          expect(port?.tags, moment).toEqual(expect.arrayContaining(Object.keys(rig.harness.marks)));
          expect(port?.allowed_address_pairs.map(({ ip_address }) => ip_address).sort(), moment).toEqual(POD_CIDRS);
        }),
      { launch: serve },
    ),
  );

  it(
    "leaves nothing after a delete with no provider ID",
    onLab(
      (rig) =>
        afterEachKill(rig, async (name, moment) => {
          expect(await rig.resources(name), moment).not.toEqual([]);
          await rig.calls.delete(name);
          expect(await rig.resources(name), moment).toEqual([]);
        }),
      { launch: serve },
    ),
  );
});

// Alone, and with ports that Nova makes: a busy lab can take longer over 20 ports than the driver waits for an answer.
describe("a driver process that has just started", () => {
  it(
    "logs in once for 20 concurrent creates",
    onLab(
      async (rig, seen) => {
        const machineClass = withSpec(rig.harness.machineClass, {
          rootDiskSize: undefined,
          rootDiskType: undefined,
          subnetID: undefined,
          subnetIDs: undefined,
        });
        await Promise.all(Array.from({ length: 20 }, () => rig.calls.create(rig.calls.newName(), { machineClass })));
        expect((await rig.resources()).filter(({ finished }) => finished)).toHaveLength(20);
        expect(await seen(SERVER_CREATE)).toHaveLength(20);
        expect(await seen(LOGIN)).toHaveLength(1);
      },
      { launch: serve },
    ),
  );
});
