import { describe, expect, it } from "vitest";
import { startRig } from "../../../test/stackit/rig.js";
import { formatPath } from "../../kit/faults.js";
import type { Finding } from "../../kit/index.js";
import { AFFINITY_GROUP, IMAGE } from "../../simulators/stackit/catalog.js";
import { addNic, addVolume } from "../../simulators/stackit/servers.js";

const ABSENT = "00000000-0000-4000-8000-00000000dead";

const lines = (findings: Finding[], wanted: Finding["level"]) =>
  findings.filter(({ level }) => level === wanted).map(({ path, message }) => `${formatPath(path)}: ${message}`);

describe("check", () => {
  it("passes a right class, and its room follows the quota and its use", async () => {
    const { check, create, classWith, simulator } = await startRig();
    const room = async () => (await check()).find((finding) => "room" in finding);
    const findings = await check(classWith({ affinityGroup: AFFINITY_GROUP.id }));
    expect(findings.filter(({ level }) => level !== "ok")).toEqual([]);

    simulator.cloud().limits.vcpu = 9;
    expect(await room()).toMatchObject({ room: 4, message: "room for 4 more (quota of vcpu: 0 of 9 used)" });
    await create("m-1");
    expect(await room()).toMatchObject({ room: 3 });
    simulator.cloud().limits.gigabytes = 99;
    expect(await room()).toMatchObject({ room: 0, level: "warning" });
  });

  it("finds every wrong name in one run, and writes nothing", async () => {
    const { check, classWith, simulator } = await startRig();
    const findings = await check(
      classWith({
        machineType: "c2i.3",
        availabilityZone: "eu01-9",
        keypairName: "operater",
        networking: { networkId: ABSENT },
        securityGroups: ["nodes", "nodse"],
        affinityGroup: ABSENT,
        volumes: [ABSENT],
        bootVolume: { size: 50, performanceClass: "fast", source: { type: "image", id: ABSENT } },
      }),
    );
    expect(lines(findings, "fault")).toEqual([
      'providerSpec.machineType: there is no machine type c2i.3 (did you mean "c2i.2"?)',
      expect.stringMatching(/^providerSpec.bootVolume.source.id: .*image not found/),
      "providerSpec.bootVolume.performanceClass: there is no performance class fast",
      expect.stringMatching(/^providerSpec.availabilityZone: there is no zone eu01-9/),
      'providerSpec.keypairName: there is no key pair operater (did you mean "operator"?)',
      expect.stringMatching(/^providerSpec.networking.networkId: .*network not found/),
      expect.stringMatching(/^providerSpec.affinityGroup: .*not found/),
      expect.stringMatching(/^providerSpec.securityGroups\[1\]: there is no security group nodse/),
      expect.stringMatching(/^providerSpec.volumes\[0\]: .*volume not found/),
    ]);
    expect(simulator.requests.filter(({ method }) => method !== "GET")).toMatchObject([{ path: "/token" }]);
  });

  it("finds a boot volume that is too small for its image", async () => {
    const { check, classWith } = await startRig();
    const findings = await check(classWith({ bootVolume: { size: 5, source: { type: "image", id: IMAGE.id } } }));
    expect(lines(findings, "fault")).toEqual([expect.stringContaining("needs 10 GB, and bootVolume.size is 5")]);
  });

  it("names a boot volume from an image that has no size, and metadata that the API refuses", async () => {
    const { check, classWith } = await startRig();
    const spec = { bootVolume: { size: null, source: { type: "image", id: IMAGE.id } }, metadata: { "a/b": "c" } };
    await expect(check(classWith(spec))).rejects.toThrow(
      /providerSpec.metadata.a\/b: a key must be.*providerSpec.bootVolume.size: is required for a boot volume/,
    );
  });

  it("reads the security groups once, however many the class names", async () => {
    const { check, classWith, simulator } = await startRig();
    const securityGroups = Array.from({ length: 64 }, (_, index) => `unknown-${index}`);
    expect(lines(await check(classWith({ securityGroups })), "fault")).toHaveLength(64);
    expect(simulator.requests.filter(({ path }) => path.endsWith("/security-groups"))).toHaveLength(1);
  });

  it("warns of a key that cannot find a boot volume again", async () => {
    const { check, simulator } = await startRig();
    const forbidden = Response.json({ code: 403, msg: "Forbidden" }, { status: 403 });
    simulator.intercept((request, pass) => (request.url.includes("/volumes?") ? forbidden.clone() : pass()));
    expect(lines(await check(), "warning")).toEqual([expect.stringContaining("outlives its server is not found")]);
  });

  it("blames a rejected key or an unknown project once", async () => {
    const { check, classWith, simulator } = await startRig();
    expect(lines(await check(classWith({}, { "project-id": ABSENT })), "fault")).toEqual([
      expect.stringMatching(/^secret.project-id: .*project not found/),
    ]);
    const revoked = classWith();
    simulator.rotateKey();
    expect(lines(await check(revoked), "fault")).toEqual([
      expect.stringMatching(/^secret.serviceaccount.json: .*Authentication failed/),
    ]);
  });

  it("calls a name unproven, and not wrong, when it may not look", async () => {
    const { check, simulator } = await startRig();
    const forbidden = Response.json({ code: 403, msg: "Forbidden" }, { status: 403 });
    simulator.intercept((request, pass) => (/images|quotas/.test(request.url) ? forbidden.clone() : pass()));
    const findings = await check();
    expect(lines(findings, "fault")).toEqual([]);
    expect(lines(findings, "warning")).toEqual(Array(2).fill(expect.stringContaining("not proven")));
  });

  it("warns of large user data, and of a NIC or volume that is taken", async () => {
    const { check, classWith, simulator } = await startRig();
    const nic = Object.assign(addNic(simulator.cloud()), { device: ABSENT });
    const volume = Object.assign(addVolume(simulator.cloud(), "data"), { serverId: ABSENT });
    const spec = { networking: { nicIds: [nic.id] }, volumes: [volume.id] };
    expect(lines(await check(classWith(spec, { userData: "x".repeat(60_000) })), "warning")).toEqual([
      expect.stringContaining(`NIC ${nic.id} is in use`),
      expect.stringContaining(`volume ${volume.id} is in use`),
      expect.stringContaining("80000 bytes in base64"),
    ]);
  });
});
