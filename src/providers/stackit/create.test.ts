import { describe, expect, it } from "vitest";
import { startRig } from "../../../test/stackit/rig.js";
import { SAMPLE_USER_DATA } from "../../simulators/shared/sample.js";
import { IMAGE, NETWORK, PROJECT_ID } from "../../simulators/stackit/catalog.js";
import { addNic, addVolume } from "../../simulators/stackit/servers.js";
import { MINUTE, SECOND } from "../../support/clock.js";

const NOTHING = { servers: 0, volumes: 0, NICs: 0 };
const ONE_MACHINE = { servers: 1, volumes: 1, NICs: 1 };

const isCreate = ({ method, url }: Request) => method === "POST" && url.endsWith("/servers");

describe("a create", () => {
  it("gives upstream's provider ID and labels, and opens the NIC to pod traffic", async () => {
    const { create, servers, simulator } = await startRig();
    const machine = await create("m-1");
    const [server] = servers();
    const [nic] = simulator.cloud().nics.values();
    expect(machine).toEqual({
      providerId: `stackit://${PROJECT_ID}/${server.id}`,
      nodeName: "m-1",
      addresses: [{ type: "InternalIP", address: nic.ipv4 }],
    });
    expect(server.labels).toMatchObject({
      pool: "workers",
      "kubernetes.io/machine": "m-1",
      "kubernetes.io/machineclass": "pool-a",
    });
    expect(server.userData).toBe(btoa(SAMPLE_USER_DATA));
    expect(nic.allowedAddresses).toEqual(["100.96.0.0/11"]);
  });

  it("lets no label of the class replace the marks", async () => {
    const { create, classWith, servers } = await startRig();
    await create("m-1", classWith({ labels: { "kubernetes.io/machine": "other" } }));
    expect(servers()[0].labels["kubernetes.io/machine"]).toBe("m-1");
  });

  it("prefers the spec's user data", async () => {
    const { create, classWith, servers } = await startRig();
    await create("m-1", classWith({ userData: "#!/bin/sh" }));
    expect(servers()[0].userData).toBe(btoa("#!/bin/sh"));
  });

  it("adds to what a given NIC already allows, and leaves that NIC behind", async () => {
    const { create, remove, classWith, simulator } = await startRig();
    const nic = Object.assign(addNic(simulator.cloud()), { allowedAddresses: ["10.0.0.0/24"] });
    const machineClass = classWith({ networking: { nicIds: [nic.id] } });
    await create("m-1", machineClass);
    expect(nic.allowedAddresses).toEqual(["10.0.0.0/24", "100.96.0.0/11"]);
    await remove("m-1", "", machineClass);
    expect(simulator.inventory()).toEqual({ ...NOTHING, NICs: 1 });
  });

  it("is not finished until the NIC is open, and resumes there", async () => {
    const { create, status, simulator } = await startRig();
    simulator.intercept((request, pass) => (request.method === "PATCH" ? new Response("", { status: 503 }) : pass()));
    await expect(create("m-1")).rejects.toMatchObject({ code: "Unavailable" });
    await expect(status("m-1")).rejects.toMatchObject({
      code: "NotFound",
      message: expect.stringContaining("does not allow pod traffic"),
    });
    simulator.intercept(undefined);
    expect(await create("m-1")).toEqual(await status("m-1"));
    expect(simulator.tally()["servers created"]).toBe(1);
  });

  it("neither replaces nor starts a server that someone stopped", async () => {
    const { create, servers } = await startRig();
    await create("m-1");
    servers()[0].status = "INACTIVE";
    await expect(create("m-1")).rejects.toMatchObject({ code: "FailedPrecondition" });
    expect(servers()).toMatchObject([{ status: "INACTIVE" }]);
  });

  it.each(["BACKING-UP", "SNAPSHOTTING", "MIGRATING", "UPDATING"])(
    "takes a server that is %s for finished, unless it is powered off",
    async (state) => {
      const { create, status, servers } = await startRig();
      const machine = await create("m-1");
      servers()[0].status = state;
      expect(await status("m-1", machine.providerId)).toEqual(machine);
      expect(await create("m-1")).toEqual(machine);
      servers()[0].powerStatus = "STOPPED";
      await expect(status("m-1", machine.providerId)).rejects.toThrow(`is ${state}`);
    },
  );

  it("waits for a new server that answers 404 at first", async () => {
    const { create, simulator } = await startRig();
    simulator.cloud().unseenMs = 20 * SECOND;
    await create("m-1");
    expect(simulator.inventory()).toEqual(ONE_MACHINE);
  });

  it("ends when its server is deleted before it starts", async () => {
    const { create, simulator } = await startRig();
    simulator.cloud().builds = "stall";
    simulator.intercept((_, pass) => pass().finally(() => simulator.cloud().servers.clear()));
    await expect(create("m-1")).rejects.toMatchObject({ code: "Aborted" });
  });

  it("shares its polls with its siblings", async () => {
    const { create, simulator } = await startRig();
    await Promise.all(Array.from({ length: 20 }, (_, index) => create(`m-${index}`)));
    // Each needs a look-up, the create, a look at its NIC and the change to it.
    expect(simulator.requests.length).toBeLessThan(20 * 5);
  });
});

describe("without capacity", () => {
  it("removes the server in ERROR, holds the class, and comes up when capacity returns", async () => {
    const { create, clock, simulator } = await startRig();
    simulator.setCapacity("full");
    const refusal = await create("m-1").catch((error) => error);
    expect(refusal.code).toBe("ResourceExhausted");
    expect(refusal.message).toMatch(/No valid host was found.*the server was removed$/);
    // With this sentence, Gardener would stop retrying the Shoot.
    expect(refusal.message).not.toContain("not enough hosts");
    expect(simulator.inventory()).toEqual(NOTHING);

    simulator.setCapacity("free");
    const requests = simulator.requests.length;
    for (const name of ["m-1", "m-2"]) await expect(create(name)).rejects.toMatchObject({ code: "ResourceExhausted" });
    expect(simulator.requests).toHaveLength(requests);

    clock.advance(10 * MINUTE);
    await create("m-1");
    expect(simulator.inventory()).toEqual(ONE_MACHINE);
    await create("m-2");
  });

  it("takes its period from a label", async () => {
    const { create, classWith, clock, simulator } = await startRig();
    const machineClass = classWith({ labels: { "mcm-driver.resource-exhausted-retry": "1m" } });
    simulator.setCapacity("full");
    await expect(create("m-1", machineClass)).rejects.toMatchObject({ code: "ResourceExhausted" });
    simulator.setCapacity("free");
    clock.advance(MINUTE);
    await expect(create("m-1", machineClass)).resolves.toMatchObject({ nodeName: "m-1" });
  });

  it("makes the next server from the class and the user data of that attempt", async () => {
    const { create, classWith, clock, simulator, servers } = await startRig();
    simulator.setCapacity("full");
    await expect(create("m-1")).rejects.toMatchObject({ code: "ResourceExhausted" });
    simulator.setCapacity("free");
    clock.advance(10 * MINUTE);
    await create("m-1", classWith({ availabilityZone: "eu01-2" }, { userData: "token-2" }));
    expect(servers()).toMatchObject([{ availabilityZone: "eu01-2", userData: btoa("token-2") }]);
    expect(simulator.inventory()).toEqual(ONE_MACHINE);
  });

  it("replaces a failed server that an earlier attempt left", async () => {
    const { create, clock, simulator, servers } = await startRig();
    simulator.setCapacity("full");
    simulator.intercept((request, pass) => (request.method === "DELETE" ? new Response("", { status: 503 }) : pass()));
    await expect(create("m-1")).rejects.toMatchObject({ code: "ResourceExhausted" });
    expect(servers()).toMatchObject([{ status: "ERROR" }]);
    simulator.intercept(undefined);
    simulator.setCapacity("free");
    clock.advance(10 * MINUTE);
    await create("m-1");
    expect(servers()).toMatchObject([{ status: "ACTIVE" }]);
  });

  it("reports a used-up quota", async () => {
    const { create, simulator } = await startRig();
    simulator.cloud().limits.vcpu = 1;
    await expect(create("m-1")).rejects.toMatchObject({ code: "ResourceExhausted" });
  });

  it("takes no hold for another failure", async () => {
    const { create, simulator } = await startRig();
    simulator.cloud().builds = { error: "Build of instance aborted" };
    await expect(create("m-1")).rejects.toMatchObject({ code: "Internal" });
    simulator.setCapacity("free");
    await create("m-1");
    expect(simulator.inventory()).toEqual(ONE_MACHINE);
  });

  it.each([undefined, true])(
    "never destroys the user's own boot volume to clear a failure (deleteOnTermination: %s)",
    async (deleteOnTermination) => {
      const { create, classWith, clock, simulator } = await startRig();
      const { id } = addVolume(simulator.cloud(), "golden");
      const machineClass = classWith({ bootVolume: { deleteOnTermination, source: { type: "volume", id } } });
      simulator.setCapacity("full");
      for (let attempt = 0; attempt < 2; attempt++) {
        await expect(create("m-1", machineClass)).rejects.toThrow("the server was removed");
        clock.advance(10 * MINUTE);
      }
      expect(simulator.inventory()).toMatchObject({ servers: 0, volumes: 1 });
    },
  );

  it("leaves a server that has run and is now in ERROR", async () => {
    const { create, servers, simulator } = await startRig();
    await create("m-1");
    Object.assign(servers()[0], { status: "ERROR", errorMessage: "the host has failed" });
    await expect(create("m-1")).rejects.toMatchObject({ code: "FailedPrecondition" });
    expect(simulator.tally()["servers deleted"]).toBe(0);
  });
});

describe("a create whose answer is lost", () => {
  const losses: Record<string, () => Response> = {
    "to a broken connection": () => {
      throw new Error("cut");
    },
    "behind a 502": () => new Response("<html>Bad Gateway</html>", { status: 502 }),
    "to a body that is cut short": () => new Response('{"id":', { status: 201 }),
  };

  it.each(Object.keys(losses))("%s ends with one server", async (loss) => {
    const { create, simulator } = await startRig();
    simulator.intercept(async (request, pass) => {
      const response = await pass();
      return isCreate(request) ? losses[loss]() : response;
    });
    await create("m-1");
    expect(simulator.inventory()).toEqual(ONE_MACHINE);
  });

  it("ends with one server when that shows only seconds later", async () => {
    const { create, clock, simulator } = await startRig();
    simulator.intercept((request, pass) => {
      if (!isCreate(request)) return pass();
      void clock.sleep(8000).then(pass);
      throw new Error("cut");
    });
    await create("m-1");
    expect(simulator.inventory()).toEqual(ONE_MACHINE);
  });

  it("is sent again only by the next call, if it never arrived", async () => {
    const { create, simulator } = await startRig();
    simulator.intercept((request, pass) => (isCreate(request) ? Promise.reject(new Error("cut")) : pass()));
    await expect(create("m-1")).rejects.toMatchObject({ code: "Unavailable" });
    simulator.intercept(undefined);
    await create("m-1");
    expect(simulator.inventory()).toEqual(ONE_MACHINE);
  });
});

describe("a class as upstream reads it", () => {
  it("may have null, empty values and other letter case", async () => {
    const { create, classWith, simulator } = await startRig();
    const { bootVolume } = simulator.sampleClass().providerSpec;
    const spec = {
      imageId: "",
      volumes: [],
      metadata: null,
      networking: { networkID: NETWORK.id.toUpperCase(), nicIds: [] },
      bootVolume: { ...(bootVolume as object), performanceClass: null },
    };
    await create("m-1", classWith(spec, { "project-id": `${PROJECT_ID}\n` }));
    expect([...simulator.cloud().nics.values()]).toMatchObject([{ allowedAddresses: ["100.96.0.0/11"] }]);
  });

  it.each([
    [{ machinType: "c2i.2" }, 'providerSpec.machinType: is not a known field (did you mean "machineType"?)'],
    [{ REGION: "eu02" }, "providerSpec.REGION: is not a known field"],
    [{ region: null }, "providerSpec.region: is required"],
    [{ region: "../eu01" }, "providerSpec.region: must be a region"],
    [{ bootVolume: { size: 50 } }, "providerSpec.imageId: is required unless bootVolume.source is set"],
    [{ bootVolume: { source: { type: "image", id: IMAGE.id } } }, "providerSpec.bootVolume.size: is required"],
    [{ bootVolume: { size: 0 }, imageId: IMAGE.id }, "providerSpec.bootVolume.size: is required"],
    [{ metadata: { "example.com/team": "a" } }, "a key must be at most 255 letters"],
    [{ metadata: { team: "a".repeat(256) } }, "providerSpec.metadata.team: must be one line of at most 255"],
    [{ imageId: "gardenlinux" }, "providerSpec.imageId: must be a UUID"],
    [{ networking: {} }, "providerSpec.networking: must have either networkId or nicIds"],
    [{ networking: { networkId: NETWORK.id, nicIds: [NETWORK.id] } }, "must have either networkId or nicIds"],
    [{ allowedAddresses: ["100.96.0.0"] }, "providerSpec.allowedAddresses[0]: must be a CIDR"],
    [{ labels: { team: 7 } }, "providerSpec.labels.team: must be a string, not a number: put the value in quotes"],
    [{ labels: { "stackit-x": "y" } }, "are reserved"],
    [{ serviceAccountMails: ["a@example.com", "b@example.com"] }, "must have at most one entry"],
  ])("is refused for %j, before any request", async (spec, message) => {
    const { create, classWith, simulator } = await startRig();
    await expect(create("m-1", classWith(spec))).rejects.toMatchObject({
      code: "InvalidArgument",
      message: expect.stringContaining(message),
    });
    expect(simulator.requests).toEqual([]);
  });

  it("is refused for a list of over 64 entries, before any request", async () => {
    const { create, classWith, simulator } = await startRig();
    const ids = Array(65).fill(IMAGE.id);
    const spec = { securityGroups: ids, volumes: ids, networking: { nicIds: ids } };
    const { message } = await create("m-1", classWith(spec)).catch((error) => error);
    for (const field of ["securityGroups", "volumes", "networking.nicIds"])
      expect(message).toContain(`providerSpec.${field}: must have at most 64 entries`);
    expect(simulator.requests).toEqual([]);
  });

  it("may have metadata up to the API's limits", async () => {
    const { create, classWith, servers } = await startRig();
    const metadata = { "Cost center: a.b_c-d": "ü".repeat(255) };
    await create("m-1", classWith({ metadata }));
    expect(servers()).toMatchObject([{ metadata }]);
  });

  it("needs names that fit a label", async () => {
    const { create, classWith } = await startRig();
    await expect(create("m".repeat(64))).rejects.toThrow("machine.name: must be at most 63");
    await expect(create("m-1", { ...classWith(), name: "c".repeat(64) })).rejects.toThrow("machineClass.name: must be");
  });
});
