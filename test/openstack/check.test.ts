import { afterEach, describe, expect, it } from "vitest";
import { lab, linesOf, WRITE } from "./backend.js";
import { runCommand } from "./command.js";
import { exampleOnLab } from "./manifests.js";

async function check(changes: Record<string, string> = {}) {
  const seen = linesOf(lab.watchLog("mcm-driver"));
  const manifests = await exampleOnLab("typed-root-volume", "shoot--test--check", changes);
  const { status, objects: findings } = await runCommand(["check"], manifests);
  expect(await seen(/^GET nova/)).not.toEqual([]);
  expect(await seen(WRITE)).toEqual([]);
  return { status, findings, faults: findings.filter(({ level }) => level === "fault") };
}

describe("mcm-driver check", () => {
  afterEach(() => lab.resetKnobs());

  it("finds a wrong image, flavor, key pair and security group in one run, with no write", async () => {
    const image = "00000000-0000-4000-8000-00000000dead";
    const { status, faults } = await check({
      "8e5c2a91-0f47-4b3d-8a6e-2d9b7c1f4e10": image,
      "m1.xlarge": "no-such-flavor",
      "keyName: shoot--garden--demo": "keyName: no-such-key",
      "- shoot--garden--demo": "- no-such-group",
    });
    expect(status).toBe(1);
    expect(faults.sort((a, b) => a.field.localeCompare(b.field))).toMatchObject(
      [
        ["flavorName", "no-such-flavor"],
        ["imageID", image],
        ["keyName", "no-such-key"],
        ["securityGroups", "no-such-group"],
      ].map(([field = "", name = ""]) => ({
        field: expect.stringContaining(`providerSpec.spec.${field}`),
        message: expect.stringContaining(name),
      })),
    );
  });

  it("passes a right class, and its room follows the tightest quota", async () => {
    async function expectRoom(room: number) {
      const { status, findings, faults } = await check();
      expect(faults).toEqual([]);
      expect(status).toBe(0);
      const message = expect.stringContaining(`room for ${room} more`);
      expect(findings.filter((finding) => "room" in finding)).toMatchObject([{ room, message }]);
    }

    const { servers, ports, volumes } = await lab.leftovers();
    await lab.quota("instances", servers.length + 7);
    await expectRoom(7);
    // The class has a root volume of 50 GB.
    await lab.quota("gigabytes", volumes.reduce((sum, { size }) => sum + size, 0) + 249);
    await expectRoom(4);
    await lab.quota("port", ports.length + 2);
    await expectRoom(2);
  });
});
